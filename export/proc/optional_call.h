/* System calls that the command can do without. It shares the program's seccomp filters, which may
 * kill for them. */
#pragma once

#include <stdbool.h>

#include "preload/format/newer_linux.h"

/* As syscall(), but one that a filter would kill for fails with ENOSYS. Each must be in the table
 * of preload/format/fatal_calls.c. */
#define OPTIONAL_CALL(name, ...) optional_call(SYS_##name, (const long[6]){__VA_ARGS__})

/* libc makes this call by itself, for the stacks of threads and in malloc_trim. */
bool optional_call_allows_madvise(void);

long optional_call(long number, const long arguments[6]);
