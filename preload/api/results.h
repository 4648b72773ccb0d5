/* The calls of libtrace.h that want results. The watcher does the work, and the caller waits. */
#pragma once

#include <stddef.h>

const char *results_output_path(void);
int results_set_output_path(const char *path);
int results_save(int format, const char *path);
int results_save_all(const char *folder);
int results_render(int format, void *buffer, size_t *length);
