#include "export/scan/results.h"

#include "preload/format/shared.h"
#include "symbolize/base/memory.h"

enum {
    PATH_SITES = 32, /* only the stacks that keep the most get a path */
    LEAST_PATH_BYTES = 64 << 10,
    MAX_PATH_STEPS = 1000,
    LEAST_UNTOUCHED_BYTES = 16 << 10, /* a smaller block shares its pages with others */
};

struct collection {
    struct pass *pass;
    const struct recording_file *file;
    struct scanned *scanned;
    struct map by_row, by_stack;
};

/* Returns NULL for a row that has been discarded. The pointer lasts until the next call. */
static struct scanned_site *site_of(struct collection *collection, ref where)
{
    uint32_t place = map_get(&collection->by_row, where);
    if (place)
        return &collection->scanned->sites.items[place - 1];
    const struct row *row = recording_record(collection->file, where, sizeof *row);
    if (!row || row->generation != recording_scope(collection->file->header).generation)
        return NULL;
    ref stack = row->stack;
    struct scanned_site *site = VEC_AT_KEY(&collection->scanned->sites, &collection->by_stack,
                                           stack, (struct scanned_site){.stack = stack});
    *map_slot(&collection->by_row, where) = site - collection->scanned->sites.items + 1;
    return site;
}

static struct weight weight_of(const struct collection *collection, const struct block *block)
{
    return block_weight(*block, collection->file->header->settings.sample_interval_bytes);
}

/* How much of a range is in memory. Where that is a file's, only the region's share is known. */
static uint64_t bytes_touched(const struct memory *memory, struct range range)
{
    uint64_t bytes = 0;
    for (const struct region *region;
         range.start < range.end && (region = memory_region_at(memory, range.start));
         range.start = region->end) {
        uint64_t overlap = (range.end < region->end ? range.end : region->end) - range.start;
        double share = (double)region->rss_bytes / (double)(region->end - region->start);
        bytes += region->is_anonymous ? memory_bytes_held(memory, region, range)
                                      : (uint64_t)(share * (double)overlap);
    }
    return bytes;
}

static void add_node(struct collection *collection, uint32_t number)
{
    const struct graph *graph = &collection->pass->graph;
    const struct node *node = graph_node(graph, number);
    const struct block *block = graph_block(graph, node);
    struct scanned_site *site = block ? site_of(collection, block->row) : NULL;
    if (!site)
        return;
    struct weight weight = weight_of(collection, block);
    if (block->bytes >= LEAST_UNTOUCHED_BYTES && block->samples == BLOCK_EXACT)
        site->figures.untouched_bytes +=
            block->bytes -
            bytes_touched(graph->memory, (struct range){node->start, node->start + block->bytes});
    if (node->root) {
        site->reachable_bytes += weight.bytes;
        return;
    }
    collection->scanned->scan.unreachable_bytes += weight.bytes;
    site->figures.unreachable_bytes += weight.bytes;
    site->figures.unreachable_blocks += weight.count;
    site->figures.estimated |= block->samples != BLOCK_EXACT;
    struct scanned_site *holder =
        site_of(collection, graph_block(graph, graph_node(graph, node->holder))->row);
    site = holder ? holder : site_of(collection, block->row);
    site->figures.structures += node->holder == number || !holder ? weight.count : 0;
    site->figures.lost_bytes += weight.bytes;
    site->figures.lost_blocks += weight.count;
    site->figures.estimated |= block->samples != BLOCK_EXACT;
}

/* Only an executable that is not position-independent is loaded where its file says. */
static uint64_t address_in_file(const struct region *region, uint64_t address)
{
    return region->is_fixed ? address : address - region->module_start;
}

static void add_path(struct collection *collection, const struct node *node, ref stack)
{
    const struct graph *graph = &collection->pass->graph;
    const struct root *root = &graph->roots.items[node->root - 1];
    struct scanned_path path = {.stack = stack, .root = root->kind};
    if (root->kind == ROOT_VARIABLE) {
        const struct region *region = memory_region_at(graph->memory, root->address);
        path.module = xstrdup(region->module);
        path.inode = region->inode;
        path.address = address_in_file(region, root->address);
    }
    for (int step = 0; node->holder && step < MAX_PATH_STEPS; step++) {
        node = graph_node(graph, node->holder);
        const struct scanned_site *site = site_of(collection, graph_block(graph, node)->row);
        if (!site || !site->stack || site->stack == path.links[0])
            continue;
        memmove(path.links + 1, path.links, sizeof path.links - sizeof *path.links);
        path.links[0] = site->stack;
    }
    VEC_PUSH(&collection->scanned->paths, path);
}

static int most_first(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* Takes a block from the middle of each of a few equal parts of a stack's reachable bytes. */
static void sample_paths(struct collection *collection)
{
    const struct graph *graph = &collection->pass->graph;
    VEC(uint64_t) amounts = {0};
    VEC_EACH (site, &collection->scanned->sites)
        VEC_PUSH(&amounts, site->reachable_bytes);
    VEC_SORT(&amounts, most_first);
    uint64_t least = amounts.count > PATH_SITES ? amounts.items[PATH_SITES] + 1 : 0;
    VEC_EACH (site, &collection->scanned->sites)
        if (site->reachable_bytes < least || site->reachable_bytes < LEAST_PATH_BYTES)
            site->reachable_bytes = 0;
    VEC_EACH (amount, &amounts) /* from here on, how many of each site's bytes are behind us */
        *amount = 0;
    VEC_EACH (node, &graph->nodes) {
        const struct block *block = node->root ? graph_block(graph, node) : NULL;
        const struct scanned_site *site = block ? site_of(collection, block->row) : NULL;
        if (!site || !site->reachable_bytes || !amounts.items)
            continue;
        uint64_t *done = &amounts.items[site - collection->scanned->sites.items];
        uint64_t part = site->reachable_bytes / PATH_SAMPLES, first = (*done + part / 2) / part;
        *done += weight_of(collection, block).bytes;
        for (ref stack = site->stack; first < (*done + part / 2) / part; first++)
            add_path(collection, node, stack);
    }
    VEC_FREE(&amounts);
}

void results_collect(struct pass *pass, const struct recording_file *file, struct scanned *scanned)
{
    struct collection collection = {.pass = pass, .file = file, .scanned = scanned};
    struct model_scan *scan = &scanned->scan;
    struct scanned_site *site;
    graph_group_lost(&pass->graph);
    for (uint32_t number = 1; number <= pass->graph.nodes.count; number++)
        add_node(&collection, number);
    sample_paths(&collection);
    VEC_EACH (stream, &pass->streams)
        if (stream->is_dropped && (site = site_of(&collection, stream->opener)))
            site->figures.dropped_streams++;
    VEC_EACH (mapping, &pass->mappings) {
        uint64_t touched =
            bytes_touched(&pass->memory, (struct range){mapping->start, mapping->end});
        scan->rss_mapped_bytes += touched;
        if (mapping->start < mapping->end && (site = site_of(&collection, mapping->row)))
            site->figures.untouched_mapped_bytes += mapping->end - mapping->start - touched;
    }
    VEC_EACH (region, &pass->memory.regions)
        scan->rss_bytes += region->kind == REGION_OURS ? 0 : region->rss_bytes;
    scan->allocator_free_bytes = pass->heap.usage.free_bytes;
    scan->rss_live_bytes = pass->heap.usage.rss_live_bytes;
    scan->rss_free_bytes = pass->heap.usage.rss_free_bytes;
    map_free(&collection.by_row);
    map_free(&collection.by_stack);
}
