/* Keeps root's rights away from the paths that another user's recording names. Each call affects
 * only the calling thread, and does nothing for an ordinary user or for one's own recording. */
#pragma once

#include "export/recording/file.h"

void rights_lower(const struct recording_file *file);
void rights_restore(void);

/* From now on, lowered rights still let us into a process's root folder through /proc. An attach
 * needs that for a container's modules. Each file there is still opened as that user. */
void rights_keep_ptrace(void);
