#include "export/scan/allocators/bounded_heap.h"

#include "preload/format/bounds.h"
#include "symbolize/base/memory.h"

enum {
    REGION_BYTES = 1 << BOUNDS_REGION_BITS,
    PAGE_BYTES = 1 << BOUNDS_PAGE_BITS,
    STRETCH_BYTES = BOUNDS_PLANE_MARKS * BOUNDS_GRANULE_BYTES, /* what two planes describe */
    /* An allocator may give the pages of a larger block back to the kernel as it frees it. */
    MOST_KEPT_BYTES = 1 << 20,
};

struct region_map {
    uint64_t start, address; /* of the region, and of its map */
};

struct walk {
    struct heap *heap;
    struct memory *memory;
    uint64_t table;
    VEC(struct region_map) maps; /* by start */
    struct window window;
    range_list owned;   /* the allocator's pages */
    range_list strays;  /* blocks in other memory */
    range_list resized; /* blocks in a call of realloc, which stay roots */
    bool lacks_a_block; /* one of those may be gone, with its copy not yet listed */
    struct range owner; /* the part of `owned` that the latest block was in */

    /* The latest block. It is added once the next one has shown how far it can go. */
    struct range pending;
    bool is_resizing;

    struct range stretch; /* whose marks these are */
    uint8_t planes[2][BOUNDS_PLANE_MARKS];
};

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct region_map *)left)->start,
                   ((const struct region_map *)right)->start);
}

static void list_maps(struct walk *walk)
{
    struct bounds_table *table = xmalloc(sizeof *table);
    walk->table = memory_word(walk->memory, (uintptr_t)walk->heap->guide->bounds);
    if (memory_fetch(walk->memory, walk->table, table, sizeof *table))
        for (size_t i = 0; i < BOUNDS_REGIONS; i++)
            if (table->keys[i] && table->maps[i] &&
                !(bounds_region_start(table->keys[i]) >> BLOCK_ADDRESS_BITS))
                VEC_PUSH(&walk->maps, (struct region_map){bounds_region_start(table->keys[i]),
                                                          (uintptr_t)table->maps[i]});
    free(table);
    VEC_SORT(&walk->maps, by_start);
}

/* Unlike memory_fetch, it leaves alone the pages that the process has never touched. */
static void read_sparse(struct walk *walk, uint64_t address, void *to, size_t bytes)
{
    struct range left = {address, address + bytes};
    const uint64_t *words;
    memset(to, 0, bytes);
    for (size_t count; (count = window_next_words(&walk->window, &left, left.end, &words));)
        memcpy((char *)to + (left.start - address) - count * sizeof *words, words,
               count * sizeof *words);
}

static void list_owned_pages(struct walk *walk, const struct region_map *map)
{
    uint8_t owns[BOUNDS_PAGES];
    read_sparse(walk, map->address + offsetof(struct bounds_map, owns_page), owns, sizeof owns);
    for (uint64_t page = 0, end; page < BOUNDS_PAGES; page = end + 1) {
        for (end = page; end < BOUNDS_PAGES && owns[end];)
            end++;
        if (end > page)
            VEC_PUSH(&walk->owned,
                     (struct range){map->start + page * PAGE_BYTES, map->start + end * PAGE_BYTES});
    }
}

static struct range marks_of(const struct walk *walk, const struct region_map *map,
                             uint64_t stretch)
{
    uint64_t start = map->address + bounds_mark_number(stretch) % BOUNDS_MARKS;
    return (struct range){start, start + sizeof walk->planes};
}

/* The program may have given the allocator memory of its own, so blocks are wherever marks are. */
static void expect_blocks(struct walk *walk, const struct region_map *map)
{
    for (uint64_t start = map->start; start < map->start + REGION_BYTES; start += STRETCH_BYTES) {
        if (!memory_bytes_held(walk->memory, marks_of(walk, map, start)))
            continue;
        uint64_t end = start + STRETCH_BYTES;
        const struct range *owner = ranges_from(&walk->owned, end);
        const struct region *region =
            owner && range_has(*owner, end) ? NULL : memory_region_at(walk->memory, end);
        graph_expect_blocks(walk->heap->graph, (struct range){start, region ? region->end : end});
    }
}

/* NULL if it has none. */
static const struct region_map *map_of(const struct walk *walk, uint64_t address)
{
    struct region_map wanted = {.start = address & -(uint64_t)REGION_BYTES};
    return bsearch(&wanted, walk->maps.items, walk->maps.count, sizeof wanted, by_start);
}

static void read_stretch(struct walk *walk, const struct region_map *map, uint64_t start)
{
    read_sparse(walk, marks_of(walk, map, start).start, walk->planes, sizeof walk->planes);
    walk->stretch = (struct range){start, start + STRETCH_BYTES};
}

static uint8_t mark_at(const struct walk *walk, uint64_t address)
{
    uint64_t number = bounds_mark_number(address);
    if (range_has(walk->stretch, address))
        return walk->planes[number / BOUNDS_PLANE_MARKS % 2][number % BOUNDS_PLANE_MARKS];
    const struct region_map *map = map_of(walk, address);
    uint8_t mark = 0;
    if (map)
        memory_fetch(walk->memory, map->address + number % BOUNDS_MARKS, &mark, sizeof mark);
    return mark;
}

/* Returns 0 if it has been freed and overwritten while we read. */
static uint64_t large_bytes(const struct walk *walk, uint64_t start)
{
    uint64_t bytes = 0;
    for (unsigned shift = 0; shift < BLOCK_ADDRESS_BITS; shift += MARK_DIGIT_BITS) {
        uint8_t digit = mark_at(walk, start += BOUNDS_GRANULE_BYTES);
        if (!(digit & MARK_DIGIT))
            break;
        bytes |= (uint64_t)(digit % MARK_MORE_DIGITS) << shift;
        if (!(digit & MARK_MORE_DIGITS))
            return bytes;
    }
    return 0;
}

static void add_pending(struct walk *walk, uint64_t next_start)
{
    struct range block = range_within(walk->pending, (struct range){0, next_start});
    if (block.start >= block.end)
        return;
    uint64_t bytes = block.end - block.start;
    if (walk->is_resizing) {
        VEC_PUSH(&walk->resized, block);
        walk->lacks_a_block |= bytes > MOST_KEPT_BYTES;
        return;
    }
    if (!range_has(walk->owner, block.start)) {
        const struct range *owner = ranges_from(&walk->owned, block.start);
        walk->owner = owner ? *owner : (struct range){0};
    }
    bool is_stray = !range_has(walk->owner, block.start);
    if (is_stray)
        VEC_PUSH(&walk->strays, block);
    graph_add_block(walk->heap->graph, block.start, block.end - block.start,
                    is_stray ? block.end : walk->owner.end);
    walk->heap->usage.rss_live_bytes +=
        bytes < PAGE_BYTES ? bytes : memory_bytes_held(walk->memory, block);
}

static void take_mark(struct walk *walk, uint64_t start, uint8_t mark)
{
    bool is_resizing = mark == MARK_SMALL_RESIZING || mark == MARK_LARGE_RESIZING;
    /* What realloc has freed may be part of another thread's block by now. */
    if (!mark || mark & MARK_DIGIT ||
        (is_resizing && !walk->is_resizing && start < walk->pending.end))
        return;
    add_pending(walk, start);
    uint64_t bytes = mark <= MARK_LARGEST_SMALL    ? (mark - 1u) * BOUNDS_WORD_BYTES
                     : mark == MARK_SMALL_RESIZING ? BOUNDS_SMALL_BYTES
                                                   : large_bytes(walk, start);
    uint64_t words = bytes ? (bytes + BOUNDS_WORD_BYTES - 1) / BOUNDS_WORD_BYTES : 1;
    walk->pending = (struct range){start, start + words * BOUNDS_WORD_BYTES};
    walk->is_resizing = is_resizing;
}

static void walk_region(struct walk *walk, const struct region_map *map)
{
    for (uint64_t start = map->start; start < map->start + REGION_BYTES; start += STRETCH_BYTES) {
        if (walk->memory->is_late || !memory_bytes_held(walk->memory, marks_of(walk, map, start)))
            continue;
        read_stretch(walk, map, start);
        for (uint64_t i = 0; i < BOUNDS_PLANE_MARKS; i++)
            if (walk->planes[0][i] | walk->planes[1][i]) {
                uint64_t granule = start + i * BOUNDS_GRANULE_BYTES;
                take_mark(walk, granule, walk->planes[0][i]);
                take_mark(walk, granule + BOUNDS_WORD_BYTES, walk->planes[1][i]);
            }
    }
}

static uint64_t held_outside(const struct walk *walk, const range_list *taken, struct range whole)
{
    uint64_t bytes = 0;
    for (struct range gap; ranges_next_gap(taken, &whole, &gap);)
        bytes += memory_bytes_held(walk->memory, gap);
    return bytes;
}

/* Freed blocks in a mapping that is not known as the allocator's stay roots, and may hide leaks. */
static void account_for_strays(struct walk *walk)
{
    range_list *no_roots = &walk->heap->graph->no_roots;
    VEC_EACH (block, &walk->strays)
        VEC_PUSH(no_roots, *block);
    ranges_merge(no_roots);
    const struct region *latest = NULL;
    VEC_EACH (block, &walk->strays) {
        const struct region *region = memory_region_at(walk->memory, block->start);
        if (region && region != latest)
            walk->heap->usage.unparsed_bytes +=
                held_outside(walk, no_roots, (struct range){region->start, region->end});
        latest = region;
    }
}

/* What is not in a block is free, or the allocator's own records. Neither keeps a block alive. */
static void account_for_owned_pages(struct walk *walk)
{
    struct heap_usage *usage = &walk->heap->usage;
    uint64_t held = 0;
    VEC_EACH (range, &walk->owned) {
        held += memory_bytes_held(walk->memory, *range);
        struct range left = *range, gap;
        while (!walk->lacks_a_block && ranges_next_gap(&walk->resized, &left, &gap))
            VEC_PUSH(&walk->heap->graph->no_roots, gap);
    }
    usage->rss_free_bytes = held > usage->rss_live_bytes ? held - usage->rss_live_bytes : 0;
    usage->free_bytes = usage->rss_free_bytes;
    usage->unparsed_bytes = walk->lacks_a_block ? held : 0;
}

static void account_for_maps(struct walk *walk)
{
    range_list maps = {0};
    VEC_PUSH(&maps, (struct range){walk->table, walk->table + sizeof(struct bounds_table)});
    VEC_EACH (map, &walk->maps)
        VEC_PUSH(&maps, (struct range){map->address, map->address + sizeof(struct bounds_map)});
    ranges_merge(&maps);
    VEC_EACH (range, &maps) {
        VEC_PUSH(&walk->heap->graph->no_roots, *range);
        struct region *region = memory_region_at(walk->memory, range->start);
        if (region && region->start == range->start && region->end <= range->end)
            region->kind = REGION_OURS;
    }
    VEC_FREE(&maps);
}

static void list_blocks(struct heap *heap)
{
    struct walk *walk = heap->state = xcalloc(1, sizeof *walk);
    walk->heap = heap;
    walk->memory = walk->window.memory = heap->graph->memory;
    list_maps(walk);
    VEC_EACH (map, &walk->maps)
        list_owned_pages(walk, map);
    ranges_merge(&walk->owned);
    VEC_EACH (range, &walk->owned)
        graph_expect_blocks(heap->graph, *range);
    VEC_EACH (map, &walk->maps)
        expect_blocks(walk, map);
    VEC_EACH (map, &walk->maps)
        walk_region(walk, map);
    add_pending(walk, UINT64_MAX);
    graph_finish(heap->graph);
    account_for_maps(walk);
    account_for_owned_pages(walk);
    account_for_strays(walk);
    /* From here on, marks are read anew. */
    window_free(&walk->window);
    walk->stretch = (struct range){0};
}

/* A running process may have freed it since its mark was read. */
static bool may_be_free(struct heap *heap, struct range block)
{
    struct walk *walk = heap->state;
    if (!heap->is_running)
        return false;
    if (!range_has(walk->stretch, block.start))
        read_stretch(walk, map_of(walk, block.start), block.start & -(uint64_t)STRETCH_BYTES);
    uint8_t mark = mark_at(walk, block.start);
    return !mark || (mark > MARK_LARGEST_SMALL && mark != MARK_LARGE);
}

static void close_heap(struct heap *heap)
{
    struct walk *walk = heap->state;
    if (!walk)
        return;
    window_free(&walk->window);
    VEC_FREE(&walk->maps);
    VEC_FREE(&walk->owned);
    VEC_FREE(&walk->strays);
    VEC_FREE(&walk->resized);
    free(walk);
}

const struct allocator bounded_heap = {list_blocks, may_be_free, close_heap, .header_bytes = 0};
