/* The functions and inlined calls of one compilation unit, by address. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "symbolize/die_names.h"
#include "symbolize/ranges.h"

struct scope {
    void *die;
    const char *name;
    uint32_t caller; /* 1 + the index of the scope that this was inlined into; 0 for a function */
    uint32_t call_file, call_line;
    bool is_part;   /* of its caller, and so not a frame */
    bool described; /* whether the name and the call have been read */
};

/* A zeroed one is empty. */
struct scopes {
    Dwarf_CU *unit;
    VEC(struct scope) all;
    range_list ranges;
};

/* Adds the code that `die` covers, less what the linker discarded. Returns whether there is any. */
bool scopes_add_die_ranges(range_list *ranges, Dwarf_Die *die, uint32_t value);

void scopes_index(struct scopes *scopes, Dwarf_Die *root);
/* Returns 1 + the index of the innermost scope at `address`, or 0. */
uint32_t scopes_find(const struct scopes *scopes, uint64_t address);
/* Returns the scope at index `id` - 1, described. */
const struct scope *scopes_get(struct scopes *scopes, uint32_t id, struct die_names *names);
void scopes_free(struct scopes *scopes);
