#include "export/convert/memory/recent_heap.h"

#include <math.h>

#include "preload/format/history.h"

struct recent_heap recent_heap_open(struct reader *reader, process_id process, uint32_t period)
{
    struct recent_heap recent = {reader, process, period, {0}};
    const struct listed_row *rows = reader->lives.items[process].rows.items;
    READER_EACH_ROW (listed, reader, process, ROW_RECENT_HEAP) {
        const void *row = reader_record(reader, listed->head.stack, sizeof(struct heap_row));
        *map_slot(&recent.places, (uintptr_t)row) = listed - rows + 1;
    }
    return recent;
}

void recent_heap_add(struct recent_heap *recent, const struct heap_row *row,
                     const struct heap_row *copy, stack_id stack)
{
    struct reader *reader = recent->reader;
    unsigned top = reader->header->top_recent_scale, even = period_scale(recent->period);
    unsigned finest = finest_scale(even, top);
    uint64_t end_age = period_age(recent->period, top),
             row_age = period_age(copy->stamp.period, top);
    uint32_t place = map_get(&recent->places, (uintptr_t)row);
    const struct recent_heap_row *kept =
        place ? reader->lives.items[recent->process].rows.items[place - 1].record : NULL;
    /* As a float, like the points, so that a row that has not changed has gained nothing. */
    float live_bytes = (float)(int64_t)(copy->now.allocated_bytes - copy->now.freed_bytes);
    struct model_recent_heap gains = {.process = recent->process, .stack = stack};
    bool has_changed = false;
    for (unsigned i = 0; i < 2 * (even - finest) && i < RECENT_POINTS; i++) {
        unsigned scale = finest + i / 2;
        uint64_t age = recent_age(end_age, scale, i % 2);
        if (!age || age > row_age)
            continue;
        double gain = (double)live_bytes - (kept ? kept->points[recent_place(age, scale)] : 0);
        gains.gained_bytes[i] = fabs(gain) < (double)LARGEST_SANE ? (uint64_t)(int64_t)gain : 0;
        has_changed |= gains.gained_bytes[i] != 0;
    }
    if (has_changed && stack)
        TOTALS_ADD(reader->totals, recent_heaps, &gains);
}

void recent_heap_close(struct recent_heap *recent)
{
    map_free(&recent->places);
}
