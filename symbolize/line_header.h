/* The header of a line table, in DWARF 2 to 5: how to read its program, and the files it names. */
#pragma once

#include "symbolize/base/vec.h"
#include "symbolize/dwarf_file.h"

struct line_file {
    const char *name; /* may be NULL */
    uint64_t dir;
    char *path; /* made on first use */
};

typedef VEC(struct line_file) line_file_list;

/* A zeroed one is empty. */
struct line_header {
    struct cursor program;
    uint8_t address_step, line_range, opcode_base;
    int8_t line_base;
    const unsigned char *operand_counts; /* of the opcodes from 1 to `opcode_base` - 1 */
    line_file_list dirs, files;          /* the first folder is where the compiler ran */
};

/* Returns false if the unit has no usable table. The header must be freed either way. */
bool line_header_read(struct line_header *header, const struct dwarf_file *file, Dwarf_Die *root);
/* Returns the path of the file with this number, without `.` and `..` inside it, or NULL. */
const char *line_header_path(struct line_header *header, uint32_t number);
void line_header_free(struct line_header *header);
