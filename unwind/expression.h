/* Evaluates the DWARF expressions in call-frame programs. */
#pragma once

#include "unwind/registers.h"

/* The expression's stack starts with `*initial`, unless that is NULL. Returns false if the code is
 * malformed, runs too long, or needs a register or a word that cannot be had. */
bool expression_evaluate(struct cursor code, const struct registers *registers,
                         struct stack_bounds *bounds, const uintptr_t *initial, uintptr_t *result);
