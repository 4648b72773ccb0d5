/* libiberty's xmalloc, xcalloc, xrealloc, xstrdup and xasprintf, which end the command when memory
 * runs out, and its ARRAY_SIZE. */
#pragma once

#include <stdio.h>
#include <string.h>

/* glibc declares these, and libiberty would declare them again. */
#define HAVE_DECL_BASENAME 1
#define HAVE_DECL_ASPRINTF 1
#define HAVE_DECL_VASPRINTF 1
#include <libiberty/libiberty.h>

/* Has a function end the process in their place, without a message. */
void memory_on_shortage(void (*end_process)(void));
