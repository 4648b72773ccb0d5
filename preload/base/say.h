/* The library's few words to the user. */
#pragma once

#include <stddef.h>

/* Writes "libtrace: ", the strings and a newline to stderr, without raising a signal. They are
 * dropped if it stays full. */
#define SAY(...) say_all((const char *const[]){__VA_ARGS__, NULL})
void say_all(const char *const *strings);

/* Describes a negative errno, without the locale. */
const char *say_error(long error);
