#include "export/scan/figures/paths.h"

#include "symbolize/base/memory.h"

enum {
    PATH_SITES = 32, /* only the stacks that keep the most get a path */
    LEAST_PATH_BYTES = 64 << 10,
    MAX_PATH_STEPS = 1000,
};

/* Only an executable that is not position-independent is loaded where its file says. */
static uint64_t address_in_file(const struct region *region, uint64_t address)
{
    return region->is_fixed ? address : address - region->module_start;
}

static void add_path(const struct marks *marks, struct sites *sites, const struct tracked *tracked,
                     ref stack)
{
    const struct graph *graph = marks->graph;
    const struct root *root = &marks->roots.items[tracked->root - 1];
    struct scanned_path path = {.stack = stack, .root = root->kind};
    if (root->kind == ROOT_VARIABLE) {
        const struct region *region = memory_region_at(graph->memory, root->address);
        path.module = xstrdup(region->module);
        path.inode = region->inode;
        path.address = address_in_file(region, root->address);
    }
    for (int step = 0; tracked->holder && step < MAX_PATH_STEPS; step++) {
        tracked = &graph->blocks.items[tracked->holder - 1];
        const struct scanned_site *site = sites_of(sites, tracked->block.row);
        if (!site || !site->stack || site->stack == path.links[0])
            continue;
        memmove(path.links + 1, path.links, sizeof path.links - sizeof *path.links);
        path.links[0] = site->stack;
    }
    VEC_PUSH(&sites->scanned->paths, path);
}

static int most_first(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* Takes a block from the middle of each of a few equal parts of a stack's reachable bytes. */
void paths_sample(const struct marks *marks, struct sites *sites)
{
    const struct graph *graph = marks->graph;
    VEC(uint64_t) amounts = {0};
    VEC_EACH (site, &sites->scanned->sites)
        VEC_PUSH(&amounts, site->reachable_bytes);
    VEC_SORT(&amounts, most_first);
    uint64_t least = amounts.count > PATH_SITES ? amounts.items[PATH_SITES] + 1 : 0;
    VEC_EACH (site, &sites->scanned->sites)
        if (site->reachable_bytes < least || site->reachable_bytes < LEAST_PATH_BYTES)
            site->reachable_bytes = 0;
    VEC_EACH (amount, &amounts) /* from here on, how many of each site's bytes are behind us */
        *amount = 0;
    VEC_EACH (tracked, &graph->blocks) {
        const struct scanned_site *site =
            tracked->root ? sites_of(sites, tracked->block.row) : NULL;
        if (!site || !site->reachable_bytes || !amounts.items)
            continue;
        uint64_t *done = &amounts.items[site - sites->scanned->sites.items];
        uint64_t part = site->reachable_bytes / PATH_SAMPLES, first = (*done + part / 2) / part;
        *done += sites_weight(sites, tracked->block).bytes;
        for (ref stack = site->stack; first < (*done + part / 2) / part; first++)
            add_path(marks, sites, tracked, stack);
    }
    VEC_FREE(&amounts);
}
