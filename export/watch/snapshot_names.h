/* Unattended traces lie beside the run's own: app.pftrace has app-snapshot-N.pftrace and
 * app-memory.pftrace. The caller frees each name. */
#pragma once

#include <stdint.h>

char *snapshot_name_numbered(const char *trace, uint64_t number);
char *snapshot_name_for_memory(const char *trace);

/* The highest number that a file has, or 0. */
uint64_t snapshot_names_highest(const char *trace);

/* The folder that a path lies in. */
char *snapshot_names_folder(const char *trace);
