/* The names in the C that Cython writes. */
#pragma once

#include <stdbool.h>

/* Whether Cython made the name up, for a function of the user's or for a helper of its own. */
bool cython_generated(const char *symbol);

/* The name in the .pyx file, such as "Grid.fill", or NULL for anything but a function of the
 * user's. `module` is the base name of its file. The caller frees the result. */
char *cython_function_name(const char *symbol, const char *module);
