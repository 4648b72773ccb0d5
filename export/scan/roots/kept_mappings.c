#include "export/scan/roots/kept_mappings.h"

#include "export/scan/roots/disguised.h"

/* The allocator finds its own by their numbers, and code is reached by jumps. One without pages
 * costs nothing, and so is not worth another look. */
static bool needs_pointer(const struct graph *graph, const struct target_mapping *mapping)
{
    const struct region *region = memory_region_at(graph->memory, mapping->range.start);
    const struct range *taken = ranges_from(&graph->no_roots, mapping->range.start);
    return region && !region->is_executable && !(taken && taken->start < mapping->range.end) &&
           memory_bytes_touched(graph->memory, mapping->range);
}

static bool is_live(const struct graph *graph, uint64_t address)
{
    uint32_t node = nodes_before(&graph->nodes, address);
    if (range_has(graph_range(graph, node), address))
        return graph_is_reached(graph, node);
    const struct target_mapping *mapping = targets_mapping_at(&graph->targets, address);
    return !mapping || mapping->is_kept;
}

static void try_address(void *targets, uint64_t address, uint64_t from, bool is_plain)
{
    const struct target_mapping *mapping = is_plain ? NULL : targets_mapping_at(targets, address);
    if (is_plain || (mapping && mapping->range.start == address))
        targets_may_be_block(targets, address, from);
}

/* Returns whether any was kept, and reads each of those. */
static bool keep_witnessed(struct graph *graph, const struct search *search)
{
    bool keeps_any = false;
    /* The kernel hands out falling addresses, so a chain leads either way. */
    for (size_t turn = 0, count = graph->targets.mappings.count; turn < 2 * count; turn++) {
        struct target_mapping *mapping =
            &graph->targets.mappings.items[turn < count ? turn : 2 * count - 1 - turn];
        if (mapping->is_kept || !mapping->witness)
            continue;
        keeps_any = mapping->is_kept = true;
        disguised_search(search, mapping->range, mapping->range.end);
    }
    return keeps_any;
}

void kept_mappings_find(struct graph *graph, const root_list *roots)
{
    struct targets *targets = &graph->targets;
    range_list doubtful = {0};
    VEC_EACH (mapping, &targets->mappings)
        mapping->is_kept |= !needs_pointer(graph, mapping);
    VEC_EACH (mapping, &targets->mappings) {
        if (mapping->is_kept ||
            (mapping->is_kept = mapping->witness && is_live(graph, mapping->witness)))
            continue;
        if (mapping->witness)
            targets_dismiss_witness(targets, mapping);
        VEC_PUSH(&doubtful, mapping->range);
    }
    if (!doubtful.count)
        return;
    struct search search = {
        graph, {doubtful.items->start, VEC_LAST(&doubtful)->end + 1}, try_address, targets, true};
    disguised_search_blocks(&search);
    /* Usually the first witness was a stale copy, and a block has the pointer. */
    bool needs_roots = false;
    VEC_EACH (mapping, &targets->mappings)
        needs_roots |= !mapping->is_kept && !mapping->witness;
    VEC_EACH (root, roots)
        for (struct range left = root->range, gap;
             needs_roots && ranges_next_gap(&doubtful, &left, &gap);)
            disguised_search(&search, gap, gap.end);
    while (keep_witnessed(graph, &search) && !graph->memory->is_late)
        continue;
    VEC_FREE(&doubtful);
}
