/* .gnu_debugdata: a compressed ELF file inside a stripped one, with the symbols that it lost. */
#pragma once

#include <gelf.h>

/* Returns the inner file, wholly in memory, or NULL. The caller ends it with elf_end. */
Elf *mini_debug_info_begin(Elf *outer);
