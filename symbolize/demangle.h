/* Turns a linker's name into the one that people read. */
#pragma once

#include <stdbool.h>

/* What stands for a closure's class, and for any other class without a name. */
#define LAMBDA_NAME "{lambda}"
#define UNNAMED_NAME "{unnamed}"

/* Whether the name is encoded in the way of C++ or Rust. */
bool is_mangled(const char *name);

/* Drops the version and the compiler's suffixes, and demangles. A name keeps only its scopes
 * and its identifier. A name that cannot be demangled stays as it is. The caller frees the result.
 */
char *demangle_symbol(const char *raw);
