/* The line table of one compilation unit. */
#pragma once

#include "export/base/index.h"
#include "export/base/vec.h"
#include "symbolize/dwarf_file.h"

/* A zeroed one is empty. */
struct lines {
    Dwarf_Die root;
    Dwarf_Files *files;
    size_t count;
    char **paths;
};

void lines_index(struct lines *lines, const struct dwarf_file *file, Dwarf_Die *root);
/* Leaves `file` and `line` alone if the table does not cover `address`. */
void lines_find(struct lines *lines, uint64_t address, const char **file, uint32_t *line);
/* Returns the path of the file with this number, or NULL. */
const char *lines_file(struct lines *lines, uint32_t number);
void lines_free(struct lines *lines);
