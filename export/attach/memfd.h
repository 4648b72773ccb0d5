/* The recording of an attach: a memfd that the process keeps open until its end. */
#pragma once

#include <sys/types.h>

#include "export/recording/file.h"

/* Returns a path to it, for the caller to free. If the process has closed its descriptor, only the
 * superuser can open that. Returns NULL if the process has no such recording. */
char *memfd_find(pid_t thread);

/* Like recording_allocate. Earlier pointers to records become invalid. */
void *memfd_add_record(struct recording_file *file, size_t bytes, ref *where);

/* Gives the ring's memory back to the system. */
void memfd_empty_ring(struct recording_file *file);

/* Takes it again, so that it counts against our limit on memory and not against the process's. */
void memfd_renew_ring(struct recording_file *file);
