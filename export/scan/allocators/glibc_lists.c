#include "export/scan/allocators/glibc_lists.h"

#include "export/scan/allocators/glibc_chunk.h"

enum {
    SMALL_BINS = 64, /* of a cache. Each has chunks of one size; later bins have large ones. */
    LARGEST_FAST_CHUNK_BYTES = CHUNK_LEAST_BYTES + (FAST_BINS - 1) * CHUNK_HEADER_BYTES,
    LARGEST_CACHED_CHUNK_BYTES = CHUNK_LEAST_BYTES + (SMALL_BINS - 1) * CHUNK_HEADER_BYTES,
    LINK_SHIFT = 12, /* from glibc 2.32 on, a link is mixed with its own address, shifted by this */
    /* A step along a list takes a system call. In that time, a pass could read this many blocks. */
    NODES_PER_STEP = 32,
};

void free_lists_note_block(struct free_lists *lists, uint32_t node)
{
    struct graph *graph = lists->heap->graph;
    struct range range = graph_range(graph, node);
    struct cache_layout layout =
        free_lists_cache_layout(range.end - range.start + CHUNK_WORD_BYTES);
    uint64_t count_bytes = layout.count_bytes;
    struct thread_cache cache = {.node = node, .bins = layout.bins};
    bool has_any = false;
    for (uint64_t bin = 0; bin < cache.bins; bin++) {
        uint64_t count_at = range.start + bin * count_bytes;
        cache.counts[bin] =
            window_word(&graph->window, count_at, range.end) >> count_at % sizeof count_at * 8 &
            ((1 << count_bytes * 8) - 1);
    }
    for (uint64_t bin = 0; bin < cache.bins; bin++) {
        uint64_t entry = cache.entries[bin] = window_word(
            &graph->window, range.start + cache.bins * count_bytes + bin * sizeof entry, range.end);
        if (entry && (entry % CHUNK_HEADER_BYTES || !range_has(graph->targets.span, entry)))
            return;
        has_any |= entry;
    }
    if (has_any)
        VEC_PUSH(&lists->caches, cache);
}

/* A list has chunks of one size, or of any if that is 0. Its links point `offset` before a block.
 */
struct list {
    uint64_t chunk_bytes, offset;
};

#define BROKEN UINT64_MAX

/* The block that a link leads to, 0 at a list's end, or BROKEN. A list may pass through a part of
 * the heap that could not be parsed. */
static uint64_t block_of_link(const struct free_lists *lists, struct list list, uint64_t link)
{
    const struct graph *graph = lists->heap->graph;
    uint64_t block = link + list.offset;
    if (!link || link % CHUNK_HEADER_BYTES || !range_has(graph->targets.span, link))
        return link ? BROKEN : 0;
    uint32_t node = graph_node_at(graph, block);
    uint64_t bytes = node ? nodes_bytes(&graph->nodes, node) + CHUNK_WORD_BYTES
                     : lists->heap->usage.unparsed_bytes &&
                             memory_bytes_held(graph->memory, (struct range){link, block + 1})
                         ? chunk_size(memory_word(graph->memory, block - CHUNK_WORD_BYTES))
                         : 0;
    return bytes && (!list.chunk_bytes || bytes == list.chunk_bytes) ? block : BROKEN;
}

/* The same for a block's first word. */
static uint64_t decode(const struct free_lists *lists, struct list list, uint64_t block,
                       uint64_t word, bool *is_mixed)
{
    uint64_t next =
        lists->has_plain_links ? BROKEN : block_of_link(lists, list, word ^ block >> LINK_SHIFT);
    *is_mixed = next != BROKEN;
    return *is_mixed || lists->has_mixed_links ? next : block_of_link(lists, list, word);
}

static uint64_t read_next(const struct free_lists *lists, struct list list, uint64_t block,
                          bool *is_mixed)
{
    return decode(lists, list, block, memory_word(lists->heap->graph->memory, block), is_mixed);
}

static void set_free(struct free_lists *lists, uint32_t node)
{
    struct heap *heap = lists->heap;
    uint64_t bytes = nodes_bytes(&heap->graph->nodes, node) + CHUNK_WORD_BYTES;
    uint64_t held = bytes < heap->usage.rss_live_bytes ? bytes : heap->usage.rss_live_bytes;
    graph_set_aside(heap->graph, node);
    heap->usage.free_bytes += bytes;
    heap->usage.rss_free_bytes += held;
    heap->usage.rss_live_bytes -= held;
}

/* Reads the link of every block that could be in a fast bin. */
static void read_all_links(struct free_lists *lists)
{
    struct graph *graph = lists->heap->graph;
    COLUMN_RESIZE(&lists->nexts, graph->nodes.count + 1ull);
    for (uint32_t node = 1; node <= graph->nodes.count; node++) {
        struct range range = graph_range(graph, node);
        struct list list = {range.end - range.start + CHUNK_WORD_BYTES, CHUNK_HEADER_BYTES};
        bool is_mixed;
        if (list.chunk_bytes > LARGEST_FAST_CHUNK_BYTES)
            continue;
        uint64_t next = decode(lists, list, range.start,
                               window_word(&graph->window, range.start, UINT64_MAX), &is_mixed);
        lists->nexts.items[node] = next && next != BROKEN ? graph_node_at(graph, next) : 0;
    }
}

/* Sets a list's blocks aside. One that does not end well was changing. */
static void follow_list(struct free_lists *lists, struct list list, uint64_t link)
{
    struct graph *graph = lists->heap->graph;
    uint64_t block = block_of_link(lists, list, link);
    uint64_t most_unparsed = lists->heap->usage.unparsed_bytes / CHUNK_LEAST_BYTES;
    for (bool is_mixed; block && block != BROKEN;
         block = read_next(lists, list, block, &is_mixed)) {
        uint32_t node = graph_node_at(graph, block);
        if (node ? graph_has(graph, node, NODE_MARKED) : !most_unparsed--)
            break;
        if (list.offset && ++lists->steps == graph->nodes.count / NODES_PER_STEP + NODES_PER_STEP)
            read_all_links(lists);
        for (; node && !graph_has(graph, node, NODE_MARKED);
             node = lists->nexts.items ? lists->nexts.items[node] : 0) {
            set_free(lists, node);
            block = graph_range(graph, node).start;
        }
    }
    lists->are_changing |= block != 0;
}

static struct list list_of_bin(uint64_t bin)
{
    return (struct list){bin < SMALL_BINS ? CHUNK_LEAST_BYTES + bin * CHUNK_HEADER_BYTES : 0, 0};
}

/* A program's own table of lists can look like a cache, but only where links are plain. There, the
 * count tells. */
static bool is_caches_list(struct free_lists *lists, const struct thread_cache *cache, uint64_t bin)
{
    uint64_t block = block_of_link(lists, list_of_bin(bin), cache->entries[bin]);
    uint32_t length = 0;
    bool is_mixed = false;
    for (; block && block != BROKEN && length <= UINT16_MAX && !is_mixed; length++)
        block = read_next(lists, list_of_bin(bin), block, &is_mixed);
    bool is_plain = length && !block && !is_mixed && length == cache->counts[bin];
    lists->has_mixed_links |= is_mixed;
    lists->has_plain_links |= is_plain;
    return is_mixed || is_plain;
}

static void follow_cache(struct free_lists *lists, const struct thread_cache *cache)
{
    struct graph *graph = lists->heap->graph;
    for (uint64_t bin = 0; bin < cache->bins; bin++) {
        if (!is_caches_list(lists, cache, bin))
            continue;
        graph_set_aside(graph, cache->node);
        uint64_t key = memory_word(graph->memory, cache->entries[bin] + CHUNK_WORD_BYTES);
        if (key == graph_range(graph, cache->node).start ||
            (key != targets_address(key) && lists->has_mixed_links))
            ++*map_slot(&lists->keys, key);
        follow_list(lists, list_of_bin(bin), cache->entries[bin]);
    }
}

void free_lists_follow(struct free_lists *lists, const struct arenas *arenas)
{
    /* A cache may lie where the heap could not be parsed. */
    lists->are_changing =
        lists->heap->is_running || arenas->is_locked || lists->heap->usage.unparsed_bytes;
    VEC_EACH (cache, &lists->caches)
        follow_cache(lists, cache);
    VEC_EACH (bin, &arenas->fast_bins)
        follow_list(lists, (struct list){bin->chunk_bytes, CHUNK_HEADER_BYTES}, bin->first_chunk);
    COLUMN_FREE(&lists->nexts);
}

bool free_lists_may_hold(struct free_lists *lists, struct range block)
{
    struct graph *graph = lists->heap->graph;
    uint64_t bytes = block.end - block.start + CHUNK_WORD_BYTES;
    if (bytes > LARGEST_CACHED_CHUNK_BYTES || !(lists->are_changing || lists->heap->has_threads))
        return false;
    uint64_t link = window_word(&graph->window, block.start, block.start);
    if (map_get(&lists->keys, window_word(&graph->window, block.start + sizeof link, block.start)))
        return true;
    bool is_mixed;
    return lists->are_changing &&
           (decode(lists, (struct list){bytes, 0}, block.start, link, &is_mixed) != BROKEN ||
            decode(lists, (struct list){bytes, CHUNK_HEADER_BYTES}, block.start, link, &is_mixed) !=
                BROKEN);
}

void free_lists_free(struct free_lists *lists)
{
    VEC_FREE(&lists->caches);
    map_free(&lists->keys);
}
