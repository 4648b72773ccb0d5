/* The program that `libtrace run` is about to start, and the library to preload into it. */
#pragma once

#include "export/base/error.h"

/* Returns this command's absolute path, for the caller to free, or NULL. */
char *program_own_path(void);

/* Returns the library's absolute path: beside this command, or where it is installed. */
char *program_find_library(struct error *error);

enum program_kind { PROGRAM_ORDINARY, PROGRAM_SET_ID, PROGRAM_WITHOUT_GLIBC };

/* Warns if LD_PRELOAD will have no effect on the program, which may be a bare name in PATH. Of a
 * script it judges the interpreter. */
enum program_kind program_check(const char *name);
