/* The line table of one compilation unit.
 *
 * libdw's own reader merges all of a unit's sequences by address. The rows of a function that the
 * linker discarded start at 0, and so get mixed into those of live code, which gives wrong lines.
 */
#pragma once

#include "symbolize/line_header.h"
#include "symbolize/ranges.h"

/* A zeroed one is empty. */
struct lines {
    struct line_header header;
    VEC(struct line_row) rows;
    VEC(uint32_t) sequence_ends; /* indexes into `rows`; each sequence starts where the last ends */
    range_list sequences;
};

void lines_index(struct lines *lines, const struct dwarf_file *file, Dwarf_Die *root);
/* Sets the frame's file and line, if the table covers `address`. */
void lines_find(struct lines *lines, uint64_t address, struct symbol_frame *frame);
void lines_free(struct lines *lines);
