/* Loads DWARF into memory, so that libdw neither reads nor opens files behind our back. */
#pragma once

#include <elfutils/libdw.h>

#include "symbolize/cursor.h"
#include "symbolize/elf_file.h"

/* A zeroed one is closed. */
struct dwarf_file {
    Elf *elf, *alt_elf;
    Dwarf *dwarf, *alt;
    char *folder, *package; /* where libdw would look for .dwo files and for a .dwp file */
    struct cursor lines, line_strings, strings; /* whole sections; they may be empty */
    enum debug_trouble trouble;                 /* with a split unit */
};

/* Linkers move the code that they discard to 0 or 1, where it would seem to cover live code. */
static inline bool is_discarded_code(uint64_t start)
{
    return start <= 1;
}

/* Also loads the file that dwz split off, if it can be found. Leaves `loaded` closed on failure,
 * and then sets `trouble` if the file has DWARF. */
bool dwarf_file_load(struct dwarf_file *loaded, struct elf_file *file, enum debug_trouble *trouble);
void dwarf_file_close(struct dwarf_file *loaded);

/* If `root` is a skeleton whose .dwo file can be found, replaces it with the full unit's root and
 * returns true. libdw maps that file, so read all that is needed from it at once. */
bool dwarf_file_enter_split(struct dwarf_file *loaded, Dwarf_Die *root);
