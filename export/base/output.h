/* Writes a file that appears by rename, never half-written. */
#pragma once

#include <stdio.h>

#include "export/base/error.h"

struct output {
    FILE *stream;
    char *path, *temporary_path; /* no temporary for "-", a device or a pipe */
};

/* A private file gets mode 0600. Both calls set errno on failure. */
bool output_open(struct output *output, const char *path, bool private, struct error *error);

/* Always ends the output. `status` is the writer's: 0 or a negative errno. */
bool output_close(struct output *output, int status, struct error *error);
