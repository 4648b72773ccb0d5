#include "export/scan/graph/targets.h"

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

static struct range reach_of(const struct target_mapping *mapping)
{
    return (struct range){mapping->range.start, mapping->range.end + mapping->is_used_from_top};
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct mapping *)left)->start, ((const struct mapping *)right)->start);
}

void targets_init(struct targets *targets, const struct memory *memory, mapping_list mappings)
{
    VEC_KEEP_IF(mapping, &mappings, mapping->start < mapping->end);
    VEC_SORT(&mappings, by_start);
    *targets = (struct targets){.places = xcalloc(TARGET_PLACES, 1)};
    VEC_EACH (mapping, &mappings) {
        /* Where no other mapping starts, a pointer to its end can mean nothing else. */
        bool is_used_from_top =
            mapping == VEC_LAST(&mappings) || mapping[1].start != mapping->end ||
            (!memory_bytes_held(memory, (struct range){mapping->start, mapping->start + 1}) &&
             memory_bytes_held(memory, (struct range){mapping->end - 1, mapping->end}));
        struct target_mapping target = {{mapping->start, mapping->end},
                                        mapping->row,
                                        is_used_from_top,
                                        .is_kept = mapping->is_placed};
        VEC_PUSH(&targets->mappings, target);
        if (!target.is_kept) {
            widen(targets, reach_of(&target));
            change_places(targets, reach_of(&target), 1);
        }
    }
    VEC_FREE(&mappings);
}

void targets_add_blocks(struct targets *targets, struct range range)
{
    widen(targets, range);
    change_places(targets, range, TARGET_HAS_BLOCKS);
}

static int holds(const void *address, const void *item)
{
    const struct target_mapping *mapping = item;
    uint64_t at = *(const uint64_t *)address;
    return (at >= mapping->range.end) - (at < mapping->range.start);
}

struct target_mapping *targets_mapping_at(const struct targets *targets, uint64_t address)
{
    return targets->mappings.count
               ? bsearch(&address, targets->mappings.items, targets->mappings.count,
                         sizeof *targets->mappings.items, holds)
               : NULL;
}

void targets_note_pointer(struct targets *targets, uint64_t address, uint64_t from)
{
    /* One mapping's end may be the next one's start. */
    for (uint64_t back = 0; back <= (address % sizeof address == 0); back++) {
        struct target_mapping *mapping = targets_mapping_at(targets, address - back);
        if (!mapping || mapping->witness || mapping->is_kept ||
            !range_has(reach_of(mapping), address) || range_has(mapping->range, from))
            continue;
        mapping->witness = from;
        change_places(targets, reach_of(mapping), -1);
    }
}

void targets_dismiss_witness(struct targets *targets, struct target_mapping *mapping)
{
    mapping->witness = 0;
    change_places(targets, reach_of(mapping), 1);
}

void targets_free(struct targets *targets)
{
    free(targets->places);
    VEC_FREE(&targets->mappings);
}
