/* The flags that say where to look for symbols, which every command that reads traces takes. */
#pragma once

#include "export/arguments/flags.h"

/* Up to one without a name. */
extern const struct flag symbol_flags[];

/* Checks the flags and sets the symbolizer's search from them. */
bool symbol_flags_apply(const struct arguments *arguments, struct error *error);

/* Whether symbol_flags_apply found any. */
bool symbol_flags_given(void);
