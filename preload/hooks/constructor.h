#pragma once

/* The loader runs our constructor after those of the program's libraries, whose work counts too.
 * Call this before each of them. */
void constructor_start_early(void);
