/* The names of descriptors that we did not see opened, which is all that a new process has. */
#pragma once

#include "preload/thread/thread.h"

/* Returns 0 for a bad descriptor. `entry` may be NULL; it learns whether this is a pipe. */
ref descriptor_name_from_kernel(struct thread *thread, int fd, struct descriptor *entry);
