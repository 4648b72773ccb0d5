#include "export/scan/allocators/glibc_malloc.h"

#include "export/scan/allocators/glibc_chunk.h"
#include "export/scan/allocators/glibc_lists.h"
#include "symbolize/base/memory.h"

struct walk {
    struct heap *heap;
    struct graph *graph;
    struct free_lists *lists;
    range_list mapped; /* the tracked blocks that have a mapping of their own, by address */
    size_t mapped_done;
};

/* Those that lie in no heap. One whose header does not fit has been freed since the table was read.
 */
static void find_mapped_blocks(struct walk *walk, const range_list *heaps)
{
    struct range left = {0, UINT64_MAX};
    for (struct range gap; ranges_next_gap(heaps, &left, &gap);)
        for (const struct tracked *tracked = graph_next_tracked(walk->graph, gap.start);
             tracked && tracked <= VEC_LAST(&walk->graph->blocks) && tracked->address < gap.end;
             tracked++) {
            uint64_t word = memory_word(walk->graph->memory, tracked->address - CHUNK_WORD_BYTES);
            uint64_t end = tracked->address + chunk_size(word) -
                           (word & CHUNK_IS_MAPPING ? CHUNK_HEADER_BYTES : CHUNK_WORD_BYTES);
            if (end < tracked->address + tracked->block.bytes ||
                !memory_region_at(walk->graph->memory, end - 1))
                continue;
            VEC_PUSH(&walk->mapped, (struct range){tracked->address, end});
            graph_expect_blocks(walk->graph, *VEC_LAST(&walk->mapped));
        }
}

static void add_mapped_before(struct walk *walk, uint64_t address)
{
    for (; walk->mapped_done < walk->mapped.count; walk->mapped_done++) {
        struct range range = walk->mapped.items[walk->mapped_done];
        if (range.start >= address)
            return;
        if (!graph_add_block(walk->graph, range.start, range.end - range.start, range.end))
            continue;
        VEC_PUSH(&walk->graph->no_roots, range);
        walk->heap->usage.rss_live_bytes += memory_bytes_held(walk->graph->memory, range);
    }
}

struct header {
    uint64_t previous_bytes, size_word;
};

static __attribute__((noinline)) struct header fetch_header(const struct memory *memory,
                                                            uint64_t chunk)
{
    struct header header;
    return memory_fetch(memory, chunk, &header, sizeof header) ? header : (struct header){0};
}

/* The window stays where it is, since the chunk before is still to be read. */
static inline struct header peek_header(const struct window *window, uint64_t chunk)
{
    if (!range_has(window->range, chunk) || !window->words)
        return fetch_header(window->memory, chunk);
    const uint64_t *words = &window->words[(chunk - window->range.start) / sizeof chunk];
    return (struct header){words[0], words[1]};
}

/* The way through one heap. */
struct progress {
    const struct glibc_heap *heap;
    uint64_t end;       /* of the chunks, but for the top */
    uint64_t done;      /* the first chunk that has not been counted */
    uint64_t anchor;    /* a chunk some way before that */
    uint64_t free_held; /* the resident bytes of the free chunks */
};

static inline void count_chunk(struct walk *walk, struct progress *progress, struct range chunk,
                               bool is_free)
{
    struct graph *graph = walk->graph;
    uint64_t size = chunk.end - chunk.start;
    progress->done = chunk.end;
    if (is_free) {
        walk->heap->usage.free_bytes += size;
        progress->free_held += memory_bytes_held(graph->memory, chunk);
        return;
    }
    uint32_t node = graph_add_block(graph, chunk.start + CHUNK_HEADER_BYTES,
                                    size - CHUNK_WORD_BYTES, progress->end);
    if (free_lists_cache_layout(size).bins && node && !graph_has(graph, node, NODE_TRACKED))
        free_lists_note_block(walk->lists, node);
}

/* Returns whether it got to the heap's end. */
static bool walk_chunks(struct walk *walk, struct progress *progress, uint64_t chunk)
{
    enum { MOST_FENCE_BYTES = 3 * CHUNK_HEADER_BYTES };
    struct graph *graph = walk->graph;
    uint64_t end = progress->end, next_anchor = chunk;
    struct header header = peek_header(&graph->window, chunk);
    while (chunk < end && !graph->memory->is_late) {
        uint64_t size = chunk_size(header.size_word);
        if (size < CHUNK_LEAST_BYTES || size % CHUNK_HEADER_BYTES)
            break;
        if (size > end - chunk) /* the top has moved since its address was read */
            return progress->heap->top && size <= progress->heap->range.end - chunk;
        if (!range_has(graph->window.range, chunk + CHUNK_HEADER_BYTES)) {
            progress->anchor = next_anchor;
            next_anchor = chunk;
            window_move(&graph->window, chunk + CHUNK_HEADER_BYTES, end);
        }
        header = peek_header(&graph->window, chunk + size);
        bool is_free = !(header.size_word & CHUNK_FOLLOWS_USED);
        /* The last header of a full heap has no size, and the chunk before it is a fence. */
        if (is_free ? header.previous_bytes != size : !chunk_size(header.size_word))
            break;
        if (chunk >= progress->done)
            count_chunk(walk, progress, (struct range){chunk, chunk + size}, is_free);
        chunk += size;
    }
    return chunk + (progress->heap->top ? 0 : MOST_FENCE_BYTES) >= end || graph->memory->is_late;
}

/* A running process may have split or merged chunks between two reads. */
static bool walk_from(struct walk *walk, struct progress *progress, uint64_t chunk)
{
    enum { MOST_TRIES = 4 };
    progress->anchor = progress->done = chunk;
    for (int tries = 1; !walk_chunks(walk, progress, progress->anchor); tries++) {
        if (!walk->heap->is_running || tries == MOST_TRIES)
            return false;
        window_forget(&walk->graph->window);
    }
    return true;
}

/* Past a fault, such as memory from another user of brk, it goes on at the next tracked block. What
 * lies between stays a root. */
static void walk_heap(struct walk *walk, const struct glibc_heap *heap)
{
    struct graph *graph = walk->graph;
    struct heap_usage *usage = &walk->heap->usage;
    uint64_t end = heap->top ? heap->top : heap->end, from = heap->range.start;
    struct progress progress = {
        heap, end,
        .free_held = memory_bytes_held(graph->memory, (struct range){end, heap->range.end})};
    for (uint64_t chunk = heap->first_chunk; !walk_from(walk, &progress, chunk); chunk = from) {
        const struct tracked *next = graph_next_tracked(graph, progress.done + CHUNK_LEAST_BYTES);
        VEC_PUSH(&graph->no_roots, (struct range){from, progress.done + CHUNK_WORD_BYTES});
        from = next && next->address < end ? next->address - CHUNK_HEADER_BYTES : end;
        usage->unparsed_bytes +=
            memory_bytes_held(graph->memory, (struct range){progress.done, from});
    }
    VEC_PUSH(&graph->no_roots, (struct range){from, heap->range.end});
    usage->free_bytes += heap->end - end;
    usage->rss_free_bytes += progress.free_held;
    usage->rss_live_bytes += memory_bytes_held(graph->memory, heap->range) - progress.free_held;
}

static void list_blocks(struct heap *heap)
{
    struct graph *graph = heap->graph;
    struct arenas arenas = arenas_find(graph->memory, heap->guide);
    struct walk walk = {.heap = heap, .graph = graph, .lists = xcalloc(1, sizeof *walk.lists)};
    heap->state = walk.lists;
    walk.lists->heap = heap;
    heap->usage.unparsed_bytes = arenas.missing_bytes;
    range_list ranges = {0};
    VEC_EACH (part, &arenas.heaps) {
        VEC_PUSH(&ranges, part->range);
        graph_expect_blocks(graph, part->range);
    }
    ranges_merge(&ranges);
    find_mapped_blocks(&walk, &ranges);
    VEC_EACH (part, &arenas.heaps) {
        add_mapped_before(&walk, part->range.start);
        walk_heap(&walk, part);
    }
    add_mapped_before(&walk, UINT64_MAX);
    /* An arena points at the headers of free chunks, which lie in the last word of a block. */
    VEC_EACH (record, &arenas.records)
        VEC_PUSH(&graph->no_roots, *record);
    graph_finish(graph);
    free_lists_follow(walk.lists, &arenas);
    arenas_free(&arenas);
    VEC_FREE(&ranges);
    VEC_FREE(&walk.mapped);
}

static bool may_be_free(struct heap *heap, struct range block)
{
    return free_lists_may_hold(heap->state, block);
}

static void close_heap(struct heap *heap)
{
    if (heap->state)
        free_lists_free(heap->state);
    free(heap->state);
}

const struct allocator glibc_malloc = {list_blocks, may_be_free, close_heap, CHUNK_HEADER_BYTES};
