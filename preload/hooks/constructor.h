#pragma once

#include <stdbool.h>

/* Whether this is the copy that `libtrace attach` loads, and starts by itself. */
bool constructor_is_off(void);

/* The loader runs our constructor after those of the program's libraries, whose work counts too.
 * Call this before each of them. */
void constructor_start_early(void);
