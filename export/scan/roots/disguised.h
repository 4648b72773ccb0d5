/* A second look, before any block is accused, for pointers that are no aligned words: those in
 * packed structs and in generated code, and addresses that a script keeps as integers. It reads the
 * roots and the marked blocks once more, and so is made only if some block is not marked. */
#pragma once

#include "export/scan/graph/marks.h"
#include "export/scan/roots/roots.h"

/* Is told of each address in `span` that the words hold, and whether a word holds it plainly. */
struct search {
    struct graph *graph;
    struct range span;
    void (*found)(void *context, uint64_t address, uint64_t from, bool is_plain);
    void *context;
    bool wants_plain;
};

/* `end` is as for window_move. */
void disguised_search(const struct search *search, struct range range, uint64_t end);

/* In each block that has been reached. */
void disguised_search_blocks(const struct search *search);

void disguised_mark(struct marks *marks, const root_list *roots);
