/* glibc has a variant of memcpy, and of many other functions, for each kind of processor. A
 * stripped library names only the resolver that picks one, and the others' names say little to a
 * user. */
#pragma once

#include "symbolize/sizeless.h"

/* Adds the range of each variant, with the index of its resolver in the dynamic `symbols`. It finds
 * them only on x86-64. */
void variants_find(Elf *elf, Elf_Data *symbols, const function_starts *starts,
                   range_list *variants);
