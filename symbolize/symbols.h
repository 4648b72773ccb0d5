/* The functions and variables in ELF symbol tables. */
#pragma once

#include "symbolize/elf_file.h"
#include "symbolize/sizeless.h"

enum symbol_kind { SYMBOL_CODE, SYMBOL_DATA, SYMBOL_KINDS };

/* A zeroed one is empty. */
struct symbols {
    VEC(struct symbol) all;
    range_list ranges[SYMBOL_KINDS];
    range_list sizeless; /* functions whose ends had to be worked out */
    function_starts starts;
    VEC(struct name_owner) owners;
};

/* Adds the file's .dynsym, and its .symtab or that in .gnu_debugdata, unless it has changed. */
void symbols_add_file(struct symbols *symbols, struct elf_file *file);
/* Call it once, between adding and finding. */
void symbols_sort(struct symbols *symbols);
/* Returns the readable name of the symbol that covers `address`, and the offset into it, or NULL.
 */
const char *symbols_find(struct symbols *symbols, enum symbol_kind kind, uint64_t address,
                         uint64_t *offset);
bool symbols_include(const struct symbols *symbols, const char *const *prefixes);
bool symbols_export(const struct symbols *symbols, const char *name);
void symbols_free(struct symbols *symbols);
