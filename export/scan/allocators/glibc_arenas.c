#include "export/scan/allocators/glibc_arenas.h"

#include "export/scan/allocators/glibc_chunk.h"

/* An arena starts with its lock and flags. Before glibc 2.43, a word and the fast bins follow. The
 * rest is the same in every release that we support. */
struct arena_tail {
    uint64_t top, last_remainder;
    uint64_t bins[127][2]; /* the last is never used, and so points to itself */
    uint64_t bin_map[2], next, next_free, attached_threads, system_bytes, most_system_bytes;
};

struct arena_head {
    uint32_t lock, flags;
    uint64_t has_fast_chunks, fast_bins[FAST_BINS];
};

/* Of the heaps of every arena but the first. Each starts at a multiple of their largest size. */
struct heap_header {
    uint64_t arena, previous, bytes, writable_bytes;
};

enum {
    NOT_CONTIGUOUS = 2,
    LAST_BIN = offsetof(struct arena_tail, bin_map) - 2 * sizeof(uint64_t),
    SHORT_HEAD_BYTES = offsetof(struct arena_head, has_fast_chunks),
    LEAST_HEAP_BITS = 20, /* that size is 64 MB, or four huge pages */
    MOST_HEAP_BITS = 32,
    MOST_LINKS = 1 << 20, /* so that a scribbled list ends */
};

struct search {
    struct arenas *arenas;
    struct memory *memory;
    struct window window;
    uint64_t head_bytes;
};

/* Reads the arena's tail, and notes what its head says. Returns its flags. */
static uint32_t read_arena(struct search *search, uint64_t arena, struct arena_tail *tail)
{
    struct arena_head head = {0};
    if (!memory_fetch(search->memory, arena, &head, search->head_bytes) ||
        !memory_fetch(search->memory, arena + search->head_bytes, tail, sizeof *tail))
        *tail = (struct arena_tail){0};
    search->arenas->is_locked |= head.lock;
    for (uint64_t bin = 0; bin < FAST_BINS; bin++)
        if (head.fast_bins[bin])
            VEC_PUSH(&search->arenas->fast_bins,
                     (struct fast_bin){head.fast_bins[bin],
                                       CHUNK_LEAST_BYTES + bin * CHUNK_HEADER_BYTES});
    return head.flags;
}

static void add_thread_heaps(struct search *search, uint64_t arena)
{
    struct arena_tail tail;
    read_arena(search, arena, &tail);
    struct heap_header header;
    uint64_t start = 0, found_bytes = 0, top = tail.top;
    for (int bits = LEAST_HEAP_BITS; bits <= MOST_HEAP_BITS; bits++) {
        uint64_t place = top & -(1ull << bits);
        if (memory_bytes_held(search->memory, (struct range){place, place + sizeof header}) &&
            memory_fetch(search->memory, place, &header, sizeof header) && header.arena == arena &&
            header.bytes <= header.writable_bytes && top - place < header.bytes)
            start = place;
    }
    uint64_t header_bytes = arena % (1 << LEAST_HEAP_BITS);
    for (int count = 0;
         count < MOST_LINKS && memory_fetch(search->memory, start, &header, sizeof header) &&
         header.arena == arena && header.writable_bytes >> MOST_HEAP_BITS <= 1;
         count++, start = header.previous, top = 0) {
        uint64_t first = start + header_bytes;
        first += first == arena ? search->head_bytes + sizeof tail : 0;
        VEC_PUSH(&search->arenas->heaps, (struct glibc_heap){{start, start + header.writable_bytes},
                                                             chunk_align(first),
                                                             top,
                                                             start + header.bytes});
        found_bytes += header.bytes;
    }
    if (found_bytes < tail.system_bytes)
        search->arenas->missing_bytes += tail.system_bytes - found_bytes;
}

/* Returns the end of the first arena's chunks that start here; or 0 if they do not lead to its top,
 * nor to a fence of two bare headers at the end of a page. */
static uint64_t end_of_chunks(struct search *search, uint64_t chunk, uint64_t top)
{
    uint64_t page_bytes = 1ull << search->memory->page_bits, start = chunk;
    if (window_word(&search->window, chunk, UINT64_MAX))
        return 0;
    for (int headers = 0; !search->memory->is_late;) {
        uint64_t word = window_word(&search->window, chunk + CHUNK_WORD_BYTES, UINT64_MAX);
        uint64_t size = word & ~(uint64_t)CHUNK_FOLLOWS_USED;
        if (!size || size % CHUNK_HEADER_BYTES || size >> BLOCK_ADDRESS_BITS ||
            (chunk == start && size == word) || (headers && size != CHUNK_HEADER_BYTES))
            return 0;
        headers += size == CHUNK_HEADER_BYTES;
        if (chunk == top || (headers > 1 && (chunk + size) % page_bytes == 0))
            return chunk + size;
        chunk += size;
    }
    return 0;
}

/* Nothing lists the pieces that it took when the break could not grow. Each starts a page. */
static void add_scattered_heaps(struct search *search, const struct arena_tail *tail)
{
    uint64_t page_bytes = 1ull << search->memory->page_bits, found_bytes = 0, at = 0;
    VEC_EACH (region, &search->memory->regions) {
        if (!region->is_anonymous || !region->pages)
            continue;
        for (at = at > region->start ? at : region->start;
             at < region->end && found_bytes < tail->system_bytes;) {
            uint64_t end = end_of_chunks(search, at, tail->top);
            struct range range = {at, end};
            if (end)
                VEC_PUSH(
                    &search->arenas->heaps,
                    (struct glibc_heap){range, at, range_has(range, tail->top) * tail->top, end});
            found_bytes += end ? end - at : 0;
            at = end ? end : at + page_bytes;
        }
    }
    if (found_bytes < tail->system_bytes)
        search->arenas->missing_bytes += tail->system_bytes - found_bytes;
}

static void add_first_arena(struct search *search, uint64_t arena)
{
    struct arena_tail tail;
    uint32_t flags = read_arena(search, arena, &tail);
    VEC_PUSH(&search->arenas->records,
             (struct range){arena, arena + search->head_bytes + sizeof tail});
    uint64_t end = tail.top + chunk_size(memory_word(search->memory, tail.top + CHUNK_WORD_BYTES));
    uint64_t start = end - tail.system_bytes;
    /* The break may have been left at an odd address, and the heap may be growing just now. */
    const struct region *region = memory_region_at(search->memory, tail.top);
    while (region && region > search->memory->regions.items && region[-1].kind == REGION_BRK)
        region--;
    if (region && region->kind == REGION_BRK && start < region->start)
        start = region->start;
    if (flags & NOT_CONTIGUOUS)
        add_scattered_heaps(search, &tail);
    else if (tail.system_bytes && start <= tail.top)
        VEC_PUSH(&search->arenas->heaps,
                 (struct glibc_heap){{start, end}, chunk_align(start), tail.top, end});
}

/* Sets `head_bytes` if an arena that has been set up starts here. */
static bool is_arena(struct search *search, uint64_t arena)
{
    const uint64_t heads[] = {sizeof(struct arena_head), SHORT_HEAD_BYTES};
    for (const uint64_t *head = heads; head < heads + 2; head++) {
        uint64_t at = arena + *head + LAST_BIN, bin[2];
        if (memory_fetch(search->memory, at, bin, sizeof bin) && bin[0] == bin[1] &&
            bin[0] == at - CHUNK_HEADER_BYTES) {
            search->head_bytes = *head;
            return true;
        }
    }
    return false;
}

static uint64_t next_arena(const struct search *search, uint64_t arena)
{
    return memory_word(search->memory,
                       arena + search->head_bytes + offsetof(struct arena_tail, next));
}

/* The arenas form a circle. The first is among libc's variables, and points to the next. That is
 * itself, or one that follows the header of a heap. A libc that has only freed blocks has no other.
 */
static uint64_t find_any_arena(struct search *search, struct range variables)
{
    const uint64_t to_next = offsetof(struct arena_tail, next);
    for (uint64_t at = variables.start; at < variables.end; at += sizeof at) {
        uint64_t word = window_word(&search->window, at, variables.end);
        bool is_own = at - word == to_next + sizeof(struct arena_head) ||
                      at - word == to_next + SHORT_HEAD_BYTES;
        uint64_t heap = word & -(1ull << LEAST_HEAP_BITS);
        bool heads_heap = heap && word - heap >= sizeof(struct heap_header) &&
                          word - heap <= 2 * sizeof(struct heap_header) &&
                          memory_bytes_held(search->memory, (struct range){heap, word}) &&
                          memory_word(search->memory, heap) == word;
        if ((is_own || heads_heap) && is_arena(search, word))
            return word;
    }
    return 0;
}

static void add_arenas(struct search *search, struct range variables)
{
    uint64_t first = find_any_arena(search, variables), arena = first;
    for (int count = 0; arena && count < MOST_LINKS && (!count || arena != first); count++) {
        if (range_has(variables, arena))
            add_first_arena(search, arena);
        else
            add_thread_heaps(search, arena);
        arena = next_arena(search, arena);
    }
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct glibc_heap *)left)->range.start,
                   ((const struct glibc_heap *)right)->range.start);
}

struct arenas arenas_find(struct memory *memory, const struct scan_guide *guide)
{
    struct arenas arenas = {0};
    struct search search = {.arenas = &arenas, .memory = memory, .window.memory = memory};
    /* dlmopen loads libc once more, with a heap of its own. */
    const struct region *libc = memory_region_at(memory, (uintptr_t)guide->streams);
    VEC_EACH (region, &memory->regions)
        if (libc && region->kind == REGION_VARIABLES && !region->is_anonymous &&
            region->inode == libc->inode)
            add_arenas(&search, (struct range){region->start, region->end});
    window_free(&search.window);
    VEC_SORT(&arenas.heaps, by_start);
    return arenas;
}

void arenas_free(struct arenas *arenas)
{
    VEC_FREE(&arenas->heaps);
    VEC_FREE(&arenas->records);
    VEC_FREE(&arenas->fast_bins);
}
