/* Ranges of another process's addresses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "symbolize/base/vec.h"

/* Without its end. */
struct range {
    uint64_t start, end;
};

typedef VEC(struct range) range_list;

static inline bool range_has(struct range range, uint64_t address)
{
    return address - range.start < range.end - range.start;
}

/* What two ranges share. If that is nothing, its end is not past its start. */
static inline struct range range_within(struct range a, struct range b)
{
    return (struct range){a.start > b.start ? a.start : b.start, a.end < b.end ? a.end : b.end};
}

/* Sorts them, and joins those that overlap or touch. */
void ranges_merge(range_list *ranges);

/* Of merged ranges, the first that ends past an address; or NULL. */
const struct range *ranges_from(const range_list *ranges, uint64_t address);

/* Takes the next part of `left` that none of the merged `ranges` covers. Returns false if there is
 * none. */
bool ranges_next_gap(const range_list *ranges, struct range *left, struct range *gap);
