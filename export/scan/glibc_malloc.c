#include "export/scan/glibc_malloc.h"

#include "export/scan/libc.h"

/* A chunk starts with the size of the one before, if that is free, and then its own size and flags.
 * Its data follows, and runs on over the first word of the next. */
enum {
    WORD_BYTES = 8,
    HEADER_BYTES = 16,
    SMALLEST_CHUNK_BYTES = 32,
    FLAGS = 7,
    PREVIOUS_IS_IN_USE = 1,
    THREAD_HEAP_BYTES = 64 << 20, /* such a heap starts at a multiple of this */
    LARGEST_ARENA_BYTES = 4096,
    LINK_SHIFT = 12, /* a free list's link is mixed with its own address, shifted by this */
};

struct walk {
    struct heap *heap;
    struct graph *graph;
    const struct region *region;
    size_t next_block; /* the first tracked block that is not yet behind us */
    struct map libc_words;
};

static uint64_t word_at(const struct walk *walk, uint64_t address)
{
    const struct region *region = walk->region;
    const uint64_t *word = address >= region->start && address < region->end
                               ? memory_in_region(walk->graph->memory, region, address)
                               : memory_at(walk->graph->memory, address);
    return word ? *word : 0;
}

/* Returns 0 if no chunk that ends by `end` starts here. */
static uint64_t size_at(const struct walk *walk, uint64_t chunk, uint64_t end)
{
    uint64_t size = word_at(walk, chunk + WORD_BYTES) & ~(uint64_t)FLAGS;
    return size >= SMALLEST_CHUNK_BYTES && size % HEADER_BYTES == 0 && size <= end - chunk ? size
                                                                                           : 0;
}

static const struct tracked *next_tracked(const struct walk *walk)
{
    const tracked_list *blocks = &walk->graph->blocks;
    return walk->next_block < blocks->count ? &blocks->items[walk->next_block] : NULL;
}

/* Such as those that have a mapping of their own. */
static void add_tracked_before(struct walk *walk, uint64_t address)
{
    struct graph *graph = walk->graph;
    for (const struct tracked *tracked;
         (tracked = next_tracked(walk)) && tracked->address < address; walk->next_block++) {
        const struct region *region = memory_region_at(graph->memory, tracked->address);
        uint64_t bytes = tracked->block.bytes,
                 size =
                     memory_word(graph->memory, tracked->address - WORD_BYTES) & ~(uint64_t)FLAGS;
        if (!region || size < bytes ||
            (graph->nodes.count &&
             graph_range(graph, VEC_LAST(&graph->nodes)).end > tracked->address))
            continue; /* it has been freed since the table was read */
        bytes = size - bytes > HEADER_BYTES ? size - HEADER_BYTES : bytes;
        VEC_PUSH(&graph->nodes,
                 (struct node){tracked->address, bytes < UINT32_MAX ? bytes : UINT32_MAX,
                               walk->next_block + 1, 0, 0});
        struct range range = graph_range(graph, VEC_LAST(&graph->nodes));
        VEC_PUSH(&graph->no_roots, range);
        walk->heap->usage.rss_live_bytes += memory_bytes_held(graph->memory, region, range);
    }
}

static bool looks_random(uint64_t word)
{
    return word >> BLOCK_ADDRESS_BITS && ~word >> BLOCK_ADDRESS_BITS;
}

static bool starts_with_link(const struct walk *walk, uint64_t data)
{
    uint64_t link = word_at(walk, data) ^ data >> LINK_SHIFT;
    return !link || (link % HEADER_BYTES == 0 && memory_region_at(walk->graph->memory, link));
}

/* A chunk in a thread's cache seems to be in use, and what it used to point to would seem to be
 * reachable. It starts with a link, and a random key that libc keeps in a variable. */
static bool is_cached(struct walk *walk, uint64_t data)
{
    uint64_t key = word_at(walk, data + WORD_BYTES);
    return looks_random(key) && map_get(&walk->libc_words, key) && starts_with_link(walk, data);
}

static void add_chunk(struct walk *walk, uint64_t chunk, uint64_t size, bool is_free)
{
    struct graph *graph = walk->graph;
    uint64_t data = chunk + HEADER_BYTES, tracked = 0;
    /* One that the table has elsewhere in the chunk was freed behind our back. */
    for (const struct tracked *next; (next = next_tracked(walk)) && next->address < data + size;) {
        walk->next_block++;
        tracked = next->address == data && next->block.bytes < size ? walk->next_block : tracked;
    }
    uint64_t held =
        memory_bytes_held(graph->memory, walk->region, (struct range){chunk, chunk + size});
    /* A fast bin, or the cache of another namespace's libc, has no key that we know. */
    if (is_free || is_cached(walk, data) ||
        (tracked && walk->heap->misses_frees && starts_with_link(walk, data))) {
        walk->heap->usage.free_bytes += size;
        walk->heap->usage.rss_free_bytes += held;
        return;
    }
    walk->heap->usage.rss_live_bytes += held;
    size -= WORD_BYTES;
    VEC_PUSH(&graph->nodes,
             (struct node){data, size < UINT32_MAX ? size : UINT32_MAX - !tracked, tracked, 0, 0});
}

/* Returns where it had to stop. The last chunk is the top, which is free. */
static uint64_t walk_chunks(struct walk *walk, uint64_t chunk, uint64_t end)
{
    for (uint64_t size; chunk < end && (size = size_at(walk, chunk, end)); chunk += size) {
        uint64_t next = chunk + size;
        bool is_free = next == end || !(word_at(walk, next + WORD_BYTES) & PREVIOUS_IS_IN_USE);
        if (is_free && next != end && word_at(walk, next) != size)
            break;
        add_chunk(walk, chunk, size, is_free);
    }
    return chunk;
}

/* Past a fault, such as memory from another user of brk, it goes on at the next tracked block. */
static void walk_heap(struct walk *walk, struct range heap, uint64_t first_chunk)
{
    add_tracked_before(walk, first_chunk);
    for (uint64_t from = heap.start, chunk = first_chunk; chunk < heap.end; from = chunk) {
        uint64_t stop = walk_chunks(walk, chunk, heap.end);
        if (stop > chunk) /* with the last block's last word */
            VEC_PUSH(&walk->graph->no_roots,
                     (struct range){from, stop + (stop < heap.end) * WORD_BYTES});
        add_tracked_before(walk, stop + HEADER_BYTES + 1);
        const struct tracked *next = next_tracked(walk);
        chunk = next ? next->address - HEADER_BYTES : heap.end;
    }
}

static bool starts_chunks(const struct walk *walk, uint64_t chunk, uint64_t end)
{
    enum { ENOUGH_CHUNKS = 4 };
    if (!(word_at(walk, chunk + WORD_BYTES) & PREVIOUS_IS_IN_USE))
        return false;
    for (uint64_t count = 0, size; count < ENOUGH_CHUNKS && chunk < end; count++, chunk += size)
        if (!(size = size_at(walk, chunk, end)))
            return count && end - chunk <= SMALLEST_CHUNK_BYTES; /* the fence of a full heap */
    return true;
}

/* It starts with its arena's address, the heap before it, and its size. The first one holds the
 * arena too. */
static void walk_thread_heap(struct walk *walk, uint64_t start)
{
    uint64_t arena = word_at(walk, start), size = word_at(walk, start + 2ull * WORD_BYTES);
    if (!arena || arena % THREAD_HEAP_BYTES > 4ull * HEADER_BYTES || size > THREAD_HEAP_BYTES ||
        word_at(walk, start + WORD_BYTES) % THREAD_HEAP_BYTES || size < LARGEST_ARENA_BYTES ||
        size > walk->region->end - start)
        return;
    for (uint64_t chunk = start + 2ull * HEADER_BYTES; chunk < start + LARGEST_ARENA_BYTES;
         chunk += HEADER_BYTES)
        if (starts_chunks(walk, chunk, start + size)) {
            walk_heap(walk, (struct range){start, start + size}, chunk);
            /* What a heap has given back keeps its old contents. */
            uint64_t used = word_at(walk, start + 3ull * WORD_BYTES);
            if (used > size && used <= THREAD_HEAP_BYTES)
                VEC_PUSH(&walk->graph->no_roots, (struct range){start + size, start + used});
            return;
        }
}

/* The kernel may show the brk heap in several parts, and its first may begin with variables. */
static const struct region *walk_brk_heap(struct walk *walk)
{
    const struct memory *memory = walk->graph->memory;
    const struct region *last = walk->region;
    while (last + 1 < memory->regions.items + memory->regions.count && last[1].kind == REGION_BRK)
        last++;
    uint64_t start = walk->region->start;
    add_tracked_before(walk, start);
    const struct tracked *first = next_tracked(walk);
    if (!starts_chunks(walk, start, last->end))
        start = first ? first->address - HEADER_BYTES : last->end;
    walk_heap(walk, (struct range){start, last->end}, start);
    return last;
}

static void list_blocks(struct heap *heap)
{
    const struct memory *memory = heap->graph->memory;
    struct walk walk = {.heap = heap, .graph = heap->graph};
    struct range libc = libc_variables(memory, heap->guide);
    for (uint64_t at = libc.start; at < libc.end; at += WORD_BYTES)
        if (looks_random(memory_word(memory, at)))
            *map_slot(&walk.libc_words, memory_word(memory, at)) = true;
    for (size_t i = 0; i < memory->regions.count; i++) {
        const struct region *region = walk.region = &memory->regions.items[i];
        if (region->kind == REGION_BRK) {
            i = walk_brk_heap(&walk) - memory->regions.items;
        } else if (region->is_anonymous && region->before) {
            for (uint64_t start =
                     (region->start + THREAD_HEAP_BYTES - 1) & -(uint64_t)THREAD_HEAP_BYTES;
                 start < region->end; start += THREAD_HEAP_BYTES)
                walk_thread_heap(&walk, start);
        }
    }
    add_tracked_before(&walk, UINT64_MAX);
    map_free(&walk.libc_words);
}

/* The first arena, which is among libc's variables, points at the headers of free chunks. Those lie
 * in the last word of the block before. Anywhere else, such a pointer may be the program's, to that
 * block's last field. */
static void list_own_memory(struct heap *heap)
{
    struct graph *graph = heap->graph;
    struct range libc = libc_variables(graph->memory, heap->guide);
    for (uint64_t at = libc.start; at < libc.end; at += WORD_BYTES) {
        uint64_t word = memory_word(graph->memory, at);
        uint32_t number = graph_find(graph, word);
        if (number && word == graph_range(graph, graph_node(graph, number)).end - WORD_BYTES)
            VEC_PUSH(&graph->no_roots, (struct range){at, at + WORD_BYTES});
    }
}

const struct allocator glibc_malloc = {list_blocks, list_own_memory};
