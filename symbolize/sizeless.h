/* How far a function reaches whose symbol has no size, as in assembly without `.size`. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "symbolize/ranges.h"

/* Where the functions that have unwind tables start, in order. VEC_FREE frees it. */
typedef VEC(uint64_t) function_starts;

/* Reads them from .eh_frame_hdr. There are none if the file has no such table. */
function_starts sizeless_read_starts(Elf *elf);

/* Where the function starts that holds an address, or 0. */
uint64_t sizeless_start_of(const function_starts *starts, uint64_t address);

/* Where the next one starts, or 0 unless a function starts at `start`. */
uint64_t sizeless_end_of(const function_starts *starts, uint64_t start);

/* Returns the end of the symbol's section, or the next of `starts` if that is earlier. Returns 0 if
 * it is no code. Unless the symbol table `has_every_function`, so that the next symbol is a bound
 * too, it must be one of `starts` itself. */
uint64_t sizeless_limit(Elf *elf, const GElf_Sym *symbol, const function_starts *starts,
                        bool has_every_function);

/* Ends each of `sizeless` where the next one, or the next of `sized`, starts. Both are sorted. */
void sizeless_trim(range_list *sizeless, const range_list *sized);
