/* Writes a file that appears by rename, never half-written. */
#pragma once

#include <stdio.h>

#include "export/base/error.h"

struct output {
    FILE *stream;
    char *path, *temporary_path; /* no temporary for "-", a device, a pipe or a link to nothing */
};

/* The file gets mode 0600, since command lines can hold passwords. The path "-" is standard output.
 * All these calls set errno on failure. */
bool output_open(struct output *output, const char *path, struct error *error);

/* For a file that holds no command line and no captured data. The umask decides its mode, but it
 * is never more public than the file that it replaces. */
bool output_open_shareable(struct output *output, const char *path, struct error *error);

/* Gives mode 0600 to an empty file on standard output, as `> FILE` leaves it. One that already
 * holds something, such as a log, is not ours to change. */
void output_make_stdout_private(void);

/* Always ends the output. `status` is the writer's: 0 or a negative errno. */
bool output_close(struct output *output, int status, struct error *error);
