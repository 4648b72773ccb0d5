#include "export/scan/figures/losses.h"

#include <math.h>

#include "export/scan/figures/owners.h"

enum { DEVIATIONS = 3 };

struct counter {
    const struct graph *graph;
    struct sites *sites;
    struct owners owners;
    bool counts_untracked;
    /* The structures that have no exact block, and what their samples make of them. The bytes are
     * by the allocator's sizes, since no others are known for most. */
    uint64_t bytes, blocks;
    double sampled_bytes, sampled_blocks, variance;
    double fit; /* what each sample is multiplied by */
};

static const struct block *block_of(const struct counter *counter, uint32_t node)
{
    const struct tracked *tracked = graph_tracked(counter->graph, node);
    return tracked && sites_number(counter->sites, tracked->block.row) ? &tracked->block : NULL;
}

static bool counts_whole(const struct counter *counter, uint32_t node)
{
    return counter->counts_untracked &&
           owners_is_certain(&counter->owners, counter->owners.heads[node]);
}

static void count_node(struct counter *counter, uint32_t node)
{
    struct model_scan *scan = &counter->sites->scanned->scan;
    const struct block *block = block_of(counter, node);
    uint64_t bytes = nodes_bytes(&counter->graph->nodes, node);
    scan->unreachable_bytes += block ? block->bytes : bytes;
    scan->unreachable_blocks++;
    if (counts_whole(counter, node))
        return;
    double blocks = block ? (double)sites_weight(counter->sites, *block).count / COUNT_UNIT : 0;
    counter->bytes += bytes;
    counter->blocks++;
    counter->sampled_blocks += blocks;
    counter->sampled_bytes += blocks * (double)bytes;
    counter->variance += pow(blocks * (double)bytes, 2);
}

static void fit_samples(struct counter *counter)
{
    struct model_scan *scan = &counter->sites->scanned->scan;
    double rest = (double)counter->bytes - counter->sampled_bytes;
    if (counter->sampled_bytes > 0 && rest <= DEVIATIONS * sqrt(counter->variance)) {
        counter->fit = (double)counter->bytes / counter->sampled_bytes;
    } else if (rest > 0) {
        scan->unnamed_bytes = (uint64_t)rest;
        scan->unnamed_blocks = (uint64_t)fmax((double)counter->blocks - counter->sampled_blocks, 1);
    }
}

static struct weight scaled(struct weight weight, double factor)
{
    return (struct weight){llround((double)weight.bytes * factor),
                           llround((double)weight.count * factor)};
}

static void share_out(struct counter *counter, uint32_t node)
{
    const struct block *block = block_of(counter, node);
    uint32_t head = counter->owners.heads[node];
    bool is_whole = counts_whole(counter, node);
    if (!block && !is_whole)
        return;
    struct weight weight = {0};
    if (block) {
        struct model_scan_site *own = &sites_of(counter->sites, block->row)->figures;
        weight = scaled(sites_weight(counter->sites, *block), is_whole ? 1 : counter->fit);
        own->unreachable_bytes += weight.bytes;
        own->unreachable_blocks += weight.count;
        own->estimated |= block->samples != BLOCK_EXACT;
    }
    if (is_whole)
        weight = (struct weight){block ? block->bytes : nodes_bytes(&counter->graph->nodes, node),
                                 COUNT_UNIT};
    struct model_scan_site *owner =
        &sites_at(counter->sites, owners_site(&counter->owners, head))->figures;
    owner->lost_bytes += weight.bytes;
    owner->lost_blocks += weight.count;
    owner->estimated |= !is_whole && block->samples != BLOCK_EXACT;
    owner->structures += node == head ? weight.count : 0;
    if (!counter->counts_untracked)
        counter->sites->scanned->scan.unreachable_bytes += weight.bytes;
}

/* A stack none of whose heads was sampled still has each structure that was sighted. */
static void count_headless(struct counter *counter)
{
    struct map sighted = {0};
    for (uint32_t node = 0; (node = graph_next_unmarked(counter->graph, node));) {
        uint32_t site =
            counter->owners.heads[node] == node ? owners_site(&counter->owners, node) : 0;
        if (!site)
            continue;
        uint64_t least = ++*map_slot(&sighted, site) * (uint64_t)COUNT_UNIT;
        uint64_t *structures = &sites_at(counter->sites, site)->figures.structures;
        *structures = *structures > least ? *structures : least;
    }
    map_free(&sighted);
}

void losses_count(const struct graph *graph, struct sites *sites, bool counts_untracked)
{
    struct structures structures = structures_find(graph);
    struct counter counter = {graph, sites, owners_find(graph, &structures, sites),
                              counts_untracked, .fit = 1};
    sites->scanned->scan.is_counted = counts_untracked;
    for (uint32_t node = 0; counts_untracked && (node = graph_next_unmarked(graph, node));)
        count_node(&counter, node);
    fit_samples(&counter);
    for (uint32_t node = 0; (node = graph_next_unmarked(graph, node));)
        share_out(&counter, node);
    count_headless(&counter);
    owners_free(&counter.owners);
    structures_free(&structures);
}
