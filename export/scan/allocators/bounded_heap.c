#include "export/scan/allocators/bounded_heap.h"

#include "preload/format/bounds.h"
#include "symbolize/base/memory.h"

enum {
    REGION_BYTES = 1 << BOUNDS_REGION_BITS,
    PAGE_BYTES = 1 << BOUNDS_PAGE_BITS,
    STRETCH_BYTES = BOUNDS_PLANE_MARKS * BOUNDS_GRANULE_BYTES, /* what two planes describe */
};

struct region_map {
    uint64_t start, address; /* of the region, and of its map */
};

typedef VEC(struct bounds_move) move_list;

struct walk {
    struct heap *heap;
    struct memory *memory;
    uint64_t table;
    VEC(struct region_map) maps; /* by start */
    struct window window;
    range_list owned;   /* the allocator's pages */
    range_list strays;  /* blocks in other memory */
    range_list resized; /* blocks in a call of realloc, which stay roots */
    move_list moves;    /* the calls of realloc whose new block may be all that is left */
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

static void take_region(struct walk *walk, uintptr_t key, const struct bounds_map *map)
{
    uint64_t start = bounds_region_start(key);
    if (!key || key == KEY_VACATED || start >> BLOCK_ADDRESS_BITS)
        return;
    if (key & KEY_WITHOUT_MAP)
        VEC_PUSH(&walk->owned, (struct range){start, start + REGION_BYTES});
    else if (map)
        VEC_PUSH(&walk->maps, (struct region_map){start, (uintptr_t)map});
}

static void read_table(struct walk *walk)
{
    struct bounds_table *table = xmalloc(sizeof *table);
    walk->table = memory_word(walk->memory, (uintptr_t)walk->heap->guide->bounds);
    if (memory_fetch(walk->memory, walk->table, table, sizeof *table)) {
        for (size_t i = 0; i < BOUNDS_REGIONS; i++)
            take_region(walk, table->keys[i], table->maps[i]);
        for (size_t i = 0; i < BOUNDS_MOVES; i++)
            if (table->moves[i].old)
                VEC_PUSH(&walk->moves, table->moves[i]);
    }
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

/* Of a call that the table does not list, nothing is known. */
static void expect_move(struct walk *walk, uint64_t old)
{
    VEC_EACH (move, &walk->moves)
        if (move->old / BOUNDS_WORD_BYTES == old / BOUNDS_WORD_BYTES)
            return;
    VEC_PUSH(&walk->moves, (struct bounds_move){.old = old, .bytes = BOUNDS_WORD_BYTES});
}

static void add_pending(struct walk *walk, uint64_t next_start)
{
    struct range block = range_within(walk->pending, (struct range){0, next_start});
    if (block.start >= block.end)
        return;
    uint64_t bytes = block.end - block.start;
    if (walk->is_resizing) {
        VEC_PUSH(&walk->resized, block);
        if (bytes > BOUNDS_MOST_KEPT_BYTES + BOUNDS_WORD_BYTES)
            expect_move(walk, block.start);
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
        while (ranges_next_gap(&walk->resized, &left, &gap))
            VEC_PUSH(&walk->heap->graph->no_roots, gap);
    }
    usage->rss_free_bytes = held > usage->rss_live_bytes ? held - usage->rss_live_bytes : 0;
    usage->free_bytes = usage->rss_free_bytes;
}

/* The first address in a free range at which the new block could start, or else the range's end. */
static uint64_t first_fit(struct walk *walk, const struct bounds_move *move, struct range room)
{
    if (move->bytes < BOUNDS_WORD_BYTES || move->bytes > room.end - room.start)
        return room.end;
    if (!move->first_word)
        return room.start;
    struct range left = {room.start, room.end - move->bytes + BOUNDS_WORD_BYTES};
    const uint64_t *words;
    for (size_t count; (count = window_next_words(&walk->window, &left, left.end, &words));)
        for (size_t i = 0; i < count; i++)
            if (words[i] == move->first_word)
                return left.start - (count - i) * sizeof *words;
    return room.end;
}

static void look_for_new_blocks(struct walk *walk, struct range room)
{
    uint64_t start = room.end;
    VEC_EACH (move, &walk->moves) {
        uint64_t fit = room.start < room.end ? first_fit(walk, move, room) : room.end;
        start = fit < start ? fit : start;
    }
    if (start < room.end)
        VEC_PUSH(&walk->heap->possible_blocks, (struct range){start, room.end});
}

static void account_for_moves(struct walk *walk)
{
    const struct graph *graph = walk->heap->graph;
    uint32_t node = 1;
    VEC_EACH (range, &walk->owned) {
        uint64_t start = range->start;
        for (; node <= graph->nodes.count && graph_range(graph, node).start < range->end; node++) {
            struct range block = graph_range(graph, node);
            look_for_new_blocks(walk, (struct range){start, block.start});
            start = block.end > start ? block.end : start;
        }
        look_for_new_blocks(walk, (struct range){start, range->end});
    }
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
    read_table(walk);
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
    if (walk->moves.count)
        account_for_moves(walk);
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
    return !bounds_is_settled(mark_at(walk, block.start));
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
    VEC_FREE(&walk->moves);
    free(walk);
}

const struct allocator bounded_heap = {list_blocks, may_be_free, close_heap, .header_bytes = 0};
