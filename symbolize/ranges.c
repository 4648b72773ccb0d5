#include "symbolize/ranges.h"

#include "symbolize/base/memory.h"

void ranges_add(range_list *ranges, uint64_t low, uint64_t high, uint32_t value)
{
    if (low < high)
        VEC_PUSH(ranges, (struct range){.low = low, .high = high, .value = value});
}

/* One stable pass of a radix sort, over the byte of `low` at `shift`. */
static void distribute(const struct range *from, struct range *to, size_t count, unsigned shift)
{
    size_t starts[257] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].low >> shift & 255) + 1]++;
    for (size_t i = 1; i < 256; i++)
        starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[from[i].low >> shift & 255]++] = from[i];
}

/* On clang's symbol tables, qsort takes seven times the instructions: a sixth of a conversion. */
static void sort_by_start(range_list *ranges)
{
    uint64_t differing = 0;
    VEC_EACH (range, ranges)
        differing |= range->low ^ ranges->items->low;
    if (!differing)
        return;
    struct range *from = ranges->items;
    struct range *to = xmalloc(ranges->count * sizeof *to);
    for (unsigned shift = 0; shift < 64 && differing >> shift; shift += 8) {
        distribute(from, to, ranges->count, shift);
        struct range *sorted = to;
        to = from;
        from = sorted;
    }
    free(to);
    ranges->items = from;
    ranges->capacity = ranges->count;
}

/* Follows the chain from the range at `position` - 1 to the first that reaches `address`. */
static uint32_t reaching(const range_list *ranges, uint32_t position, uint64_t address)
{
    while (position && ranges->items[position - 1].high <= address)
        position = ranges->items[position - 1].outer;
    return position;
}

void ranges_sort(range_list *ranges)
{
    sort_by_start(ranges);
    for (uint32_t i = 0; i < ranges->count; i++)
        ranges->items[i].outer = reaching(ranges, i, ranges->items[i].low);
}

void ranges_limit_nesting(range_list *ranges, uint32_t most)
{
    uint32_t *depths = xcalloc(ranges->count + 1, sizeof *depths); /* by position */
    for (uint32_t i = 0; i < ranges->count; i++) {
        struct range *range = &ranges->items[i];
        range->outer = depths[range->outer] < most ? range->outer : 0;
        depths[i + 1] = depths[range->outer] + 1;
    }
    free(depths);
}

const struct range *ranges_first(const range_list *ranges, uint64_t address)
{
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].low <= address)
            low = middle + 1;
        else
            high = middle;
    }
    uint32_t position = reaching(ranges, (uint32_t)low, address);
    return position ? &ranges->items[position - 1] : NULL;
}

const struct range *ranges_next(const range_list *ranges, const struct range *range,
                                uint64_t address)
{
    uint32_t position = reaching(ranges, range->outer, address);
    return position ? &ranges->items[position - 1] : NULL;
}
