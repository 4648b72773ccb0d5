#include "export/scan/memory/ranges.h"

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct range *)left)->start, ((const struct range *)right)->start);
}

void ranges_merge(range_list *ranges)
{
    VEC_KEEP_IF(range, ranges, range->start < range->end);
    VEC_SORT(ranges, by_start);
    size_t kept = 0;
    VEC_EACH (range, ranges) {
        struct range *last = kept ? &ranges->items[kept - 1] : NULL;
        if (!last || last->end < range->start)
            ranges->items[kept++] = *range;
        else if (last->end < range->end)
            last->end = range->end;
    }
    ranges->count = kept;
}

const struct range *ranges_from(const range_list *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ranges->items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < ranges->count ? &ranges->items[low] : NULL;
}

bool ranges_next_gap(const range_list *ranges, struct range *left, struct range *gap)
{
    const struct range *next;
    while ((next = ranges_from(ranges, left->start)) && next->start <= left->start)
        left->start = next->end;
    *gap = range_within(*left, (struct range){0, next ? next->start : UINT64_MAX});
    left->start = gap->end;
    return gap->start < gap->end;
}
