#include "export/scan/graph/nodes.h"

#include "symbolize/base/memory.h"

enum { WIDE_GAP_BYTES = 64 << 20, BUCKET_BYTES = 1 << NODE_BUCKET_BITS };

static uint64_t start_of(const struct nodes *nodes, uint64_t node)
{
    return nodes->words.items[node] >> NODE_SIZE_BITS;
}

/* Returns the first node of the next run. */
static uint64_t add_run(struct nodes *nodes, uint64_t node)
{
    struct node_run run = {.start = start_of(nodes, node) & -(uint64_t)BUCKET_BYTES};
    VEC(uint32_t) before = {0};
    do {
        while (before.count <= (start_of(nodes, node) - run.start) >> NODE_BUCKET_BITS)
            VEC_PUSH(&before, node - 1);
    } while (node++ < nodes->count &&
             start_of(nodes, node) - start_of(nodes, node - 1) < WIDE_GAP_BYTES);
    /* An empty bucket stands for all that lies between this run and the next. */
    run.buckets = before.count;
    VEC_PUSH(&before, node - 1);
    VEC_PUSH(&before, node - 1);
    run.before = before.items;
    VEC_PUSH(&nodes->runs, run);
    return node;
}

void nodes_index(struct nodes *nodes)
{
    COLUMN_RESIZE(&nodes->words, nodes->count + 2ull);
    nodes->words.items[nodes->count + 1ull] = UINT64_MAX;
    for (uint64_t node = 1; node <= nodes->count;)
        node = add_run(nodes, node);
}

static inline const uint32_t *bucket_of(const struct nodes *nodes, uint64_t address)
{
    static const uint32_t none[2];
    const struct node_run *run = nodes->runs.items;
    if (!run || address < run->start)
        return none;
    for (size_t count = nodes->runs.count; count > 1; count -= count / 2)
        run += run[count / 2].start <= address ? count / 2 : 0;
    uint64_t bucket = (address - run->start) >> NODE_BUCKET_BITS;
    return &run->before[bucket < run->buckets ? bucket : run->buckets];
}

/* Where it would be among equal nodes. Going on from there misses the cache less than halving. */
static inline uint32_t guess(const uint32_t *bucket, uint64_t address)
{
    return bucket[0] + (address % BUCKET_BYTES * (bucket[1] - bucket[0]) >> NODE_BUCKET_BITS);
}

static inline uint32_t settle(const struct nodes *nodes, uint32_t node, uint64_t address)
{
    while (node < nodes->count && start_of(nodes, node + 1ull) <= address)
        node++;
    while (start_of(nodes, node) > address)
        node--;
    return node;
}

uint32_t nodes_before(const struct nodes *nodes, uint64_t address)
{
    return settle(nodes, guess(bucket_of(nodes, address), address), address);
}

void nodes_before_each(const struct nodes *nodes, const uint64_t *addresses, size_t count,
                       uint32_t *found)
{
    const uint32_t *buckets[NODES_BATCH];
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(buckets[i] = bucket_of(nodes, addresses[i]));
    for (size_t i = 0; i < count; i++) {
        found[i] = guess(buckets[i], addresses[i]);
        __builtin_prefetch(&nodes->words.items[found[i]]);
        __builtin_prefetch(&nodes->words.items[found[i]] + 2);
    }
    for (size_t i = 0; i < count; i++)
        found[i] = settle(nodes, found[i], addresses[i]);
}

void nodes_free(struct nodes *nodes)
{
    COLUMN_FREE(&nodes->words);
    VEC_FREE(&nodes->large);
    VEC_EACH (run, &nodes->runs)
        free(run->before);
    VEC_FREE(&nodes->runs);
}
