/* Address ranges that may nest or overlap. Add them all, sort once, then search. */
#pragma once

#include <stdint.h>

#include "symbolize/base/vec.h"

struct range {
    uint64_t low, high; /* high is past the end */
    uint32_t value;
    uint32_t outer; /* 1 + the index of the nearest earlier range that covers `low`, or 0 */
};

/* A zeroed one is empty. VEC_FREE frees it. */
typedef VEC(struct range) range_list;

/* Ignores an empty range. */
void ranges_add(range_list *ranges, uint64_t low, uint64_t high, uint32_t value);
void ranges_sort(range_list *ranges);
/* Bounds the time of a search in a sorted list. Where more than this many ranges lie within each
 * other, a search may miss those that start first. */
void ranges_limit_nesting(range_list *ranges, uint32_t most);

/* These give the ranges that hold `address`, the one that starts last first, and then NULL. */
const struct range *ranges_first(const range_list *ranges, uint64_t address);
const struct range *ranges_next(const range_list *ranges, const struct range *range,
                                uint64_t address);
