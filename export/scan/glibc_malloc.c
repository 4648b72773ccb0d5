#include "export/scan/glibc_malloc.h"

#include "export/scan/glibc_chunk.h"
#include "export/scan/glibc_lists.h"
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
        if (!graph_add_block(walk->graph, range, range.end))
            continue;
        VEC_PUSH(&walk->graph->no_roots, range);
        walk->heap->usage.rss_live_bytes += memory_bytes_held(walk->graph->memory, range);
    }
}

/* The window stays where it is, since the chunk before is still to be read. */
static inline void peek_header(struct graph *graph, uint64_t chunk, uint64_t header[2])
{
    const struct window *window = &graph->window;
    if (range_has(window->range, chunk) && window->words)
        memcpy(header, &window->words[(chunk - window->range.start) / sizeof chunk],
               CHUNK_HEADER_BYTES);
    else if (!memory_fetch(graph->memory, chunk, header, CHUNK_HEADER_BYTES))
        header[0] = header[1] = 0;
}

/* Returns where it had to stop, and adds up the resident bytes of the free chunks. */
static uint64_t walk_chunks(struct walk *walk, uint64_t chunk, uint64_t end, uint64_t *free_held)
{
    struct graph *graph = walk->graph;
    uint64_t header[2];
    peek_header(graph, chunk, header);
    while (chunk < end && !graph->memory->is_late) {
        uint64_t size = chunk_size(header[1]), data = chunk + CHUNK_HEADER_BYTES;
        if (size < CHUNK_LEAST_BYTES || size % CHUNK_HEADER_BYTES || size > end - chunk)
            break;
        if (!range_has(graph->window.range, data))
            window_move(&graph->window, data, end);
        peek_header(graph, chunk + size, header);
        bool is_free = !(header[1] & CHUNK_FOLLOWS_USED);
        /* The last header of a full heap has no size, and the chunk before it is a fence. */
        if (is_free ? header[0] != size : !chunk_size(header[1]))
            break;
        if (is_free) {
            walk->heap->usage.free_bytes += size;
            *free_held += memory_bytes_held(graph->memory, (struct range){chunk, chunk + size});
        } else {
            uint32_t node =
                graph_add_block(graph, (struct range){data, data + size - CHUNK_WORD_BYTES}, end);
            if (free_lists_may_be_cache(size) && node && !graph_has(graph, node, NODE_TRACKED))
                free_lists_note_block(walk->lists, node);
        }
        chunk += size;
    }
    return chunk;
}

/* Past a fault, such as memory from another user of brk, it goes on at the next tracked block. What
 * lies between stays a root. */
static void walk_heap(struct walk *walk, const struct glibc_heap *heap)
{
    enum { MOST_FENCE_BYTES = 3 * CHUNK_HEADER_BYTES };
    struct graph *graph = walk->graph;
    struct heap_usage *usage = &walk->heap->usage;
    uint64_t end = heap->top ? heap->top : heap->end, from = heap->range.start;
    uint64_t free_held = memory_bytes_held(graph->memory, (struct range){end, heap->range.end});
    uint64_t unparsed = 0;
    for (uint64_t chunk = heap->first_chunk;
         (chunk = walk_chunks(walk, chunk, end, &free_held)) + !heap->top * MOST_FENCE_BYTES <
             end &&
         !graph->memory->is_late;) {
        const struct tracked *next = graph_next_tracked(graph, chunk + CHUNK_LEAST_BYTES);
        VEC_PUSH(&graph->no_roots, (struct range){from, chunk + CHUNK_WORD_BYTES});
        from = next && next->address < end ? next->address - CHUNK_HEADER_BYTES : end;
        unparsed += memory_bytes_held(graph->memory, (struct range){chunk, from});
        chunk = from;
    }
    VEC_PUSH(&graph->no_roots, (struct range){from, heap->range.end});
    usage->free_bytes += heap->end - end;
    usage->rss_free_bytes += free_held;
    usage->rss_live_bytes += memory_bytes_held(graph->memory, heap->range) - free_held;
    usage->unparsed_bytes += unparsed;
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
