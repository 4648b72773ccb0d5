/* The program that `libtrace run` is about to start, and the library to preload into it. */
#pragma once

#include "export/base/error.h"

/* Returns the library's absolute path: beside this command, or where it is installed. */
char *program_find_library(struct error *error);

/* Warns if LD_PRELOAD will have no effect on the program, which may be a bare name in PATH. */
void program_warn_if_untraceable(const char *name);
