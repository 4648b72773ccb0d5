#include "export/scan/targets.h"

#include "symbolize/base/memory.h"

enum { MOST_MAPPINGS = TARGET_HAS_BLOCKS - 1 }; /* a count that gets there stays there */

static void widen(struct targets *targets, struct range range)
{
    if (!targets->span.end || range.start < targets->span.start)
        targets->span.start = range.start;
    if (range.end > targets->span.end)
        targets->span.end = range.end;
}

/* `change` is TARGET_HAS_BLOCKS, or what to add to the count of mappings. */
static void change_places(struct targets *targets, struct range range, int change)
{
    uint64_t first = range.start >> TARGET_GRAIN_BITS, last = (range.end - 1) >> TARGET_GRAIN_BITS;
    for (uint64_t grain = first; grain <= last && grain - first < TARGET_PLACES; grain++) {
        uint8_t *place = &targets->places[grain % TARGET_PLACES];
        if (change == TARGET_HAS_BLOCKS)
            *place |= TARGET_HAS_BLOCKS;
        else if (*place % TARGET_HAS_BLOCKS != MOST_MAPPINGS)
            *place += change;
    }
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct mapping *)left)->start, ((const struct mapping *)right)->start);
}

void targets_init(struct targets *targets, mapping_list mappings)
{
    VEC_KEEP_IF(mapping, &mappings, mapping->start < mapping->end);
    VEC_SORT(&mappings, by_start);
    *targets = (struct targets){.places = xcalloc(TARGET_PLACES, 1),
                                .mappings = mappings,
                                .is_pointed_to = xcalloc(mappings.count + 1, sizeof(bool))};
    VEC_EACH (mapping, &mappings) {
        widen(targets, (struct range){mapping->start, mapping->end});
        change_places(targets, (struct range){mapping->start, mapping->end}, 1);
    }
}

void targets_add_blocks(struct targets *targets, struct range range)
{
    widen(targets, range);
    change_places(targets, range, TARGET_HAS_BLOCKS);
}

static int holds(const void *address, const void *item)
{
    const struct mapping *mapping = item;
    uint64_t at = *(const uint64_t *)address;
    return (at >= mapping->end) - (at < mapping->start);
}

void targets_note_pointer(struct targets *targets, uint64_t address, uint64_t from)
{
    const struct mapping *mapping =
        bsearch(&address, targets->mappings.items, targets->mappings.count, sizeof *mapping, holds);
    bool *is_pointed_to =
        mapping ? &targets->is_pointed_to[mapping - targets->mappings.items] : NULL;
    if (!is_pointed_to || *is_pointed_to || holds(&from, mapping) == 0)
        return;
    *is_pointed_to = true;
    change_places(targets, (struct range){mapping->start, mapping->end}, -1);
}

void targets_free(struct targets *targets)
{
    free(targets->places);
    free(targets->is_pointed_to);
    VEC_FREE(&targets->mappings);
}
