/* Answers from a module's DWARF. A compilation unit is indexed when an address first falls in it.
 */
#pragma once

#include "symbolize/elf_file.h"

struct debug_info;

/* Returns NULL if the file has no usable DWARF. If it has some that is not, `trouble` says why. The
 * file is not needed afterwards. */
struct debug_info *debug_info_load(struct elf_file *file, enum debug_trouble *trouble);
/* With the split units that look-ups have needed. */
enum debug_trouble debug_info_trouble(const struct debug_info *info);
void debug_info_free(struct debug_info *info);

/* As symbol_lookup_code. `symbol` names the physical function, unless it is NULL or Fortran's. */
size_t debug_info_lookup(struct debug_info *info, uint64_t address, const char *symbol,
                         struct symbol_frame *frames, size_t capacity);
