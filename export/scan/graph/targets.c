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

/* Its end counts too, since a stack is known by its top. */
static struct range reach_of(const struct mapping *mapping)
{
    return (struct range){mapping->start, mapping->end + 1};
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
                                .is_kept = xcalloc(mappings.count + 1, sizeof(bool))};
    VEC_EACH (mapping, &mappings)
        if (!(targets->is_kept[mapping - mappings.items] = mapping->is_placed)) {
            widen(targets, reach_of(mapping));
            change_places(targets, reach_of(mapping), 1);
        }
}

void targets_add_blocks(struct targets *targets, struct range range)
{
    widen(targets, range);
    change_places(targets, range, TARGET_HAS_BLOCKS);
}

void targets_keep(struct targets *targets, const struct mapping *mapping)
{
    if (targets_is_lost(targets, mapping))
        change_places(targets, reach_of(mapping), -1);
    targets->is_kept[mapping - targets->mappings.items] = true;
}

static int reaches(const void *address, const void *mapping)
{
    uint64_t at = *(const uint64_t *)address;
    return (at >= reach_of(mapping).end) - (at < reach_of(mapping).start);
}

void targets_note_pointer(struct targets *targets, uint64_t address, uint64_t from)
{
    const mapping_list *all = &targets->mappings;
    const struct mapping *found = bsearch(&address, all->items, all->count, sizeof *found, reaches);
    /* One mapping's end may be the next one's start. */
    for (const struct mapping *mapping = found && found > all->items ? found - 1 : found;
         found && mapping <= found + 1 && mapping <= VEC_LAST(all); mapping++)
        if (range_has(reach_of(mapping), address) &&
            !range_has((struct range){mapping->start, mapping->end}, from))
            targets_keep(targets, mapping);
}

void targets_free(struct targets *targets)
{
    free(targets->places);
    free(targets->is_kept);
    VEC_FREE(&targets->mappings);
}
