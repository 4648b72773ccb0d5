/* Tells a language's runtime from the program: `caller` is the innermost frame outside it. */
#pragma once

#include <stdbool.h>

#include "symbolize/symbolize.h"

bool runtime_owns_module(const char *path);
bool runtime_owns_frame(const struct symbol_frame *frame);
