#include "preload/blocks/bounds.h"

#include "preload/base/latch.h"

size_t bounds_quick_limit = BOUNDS_SMALL_BYTES + 1;
static size_t (*_Atomic measure)(void *block);

void bounds_use_whole_blocks(size_t (*usable_size)(void *block))
{
    if (LOAD(&measure) || !usable_size)
        return;
    measure = usable_size;
    __atomic_store_n(&bounds_quick_limit, 0, __ATOMIC_RELEASE);
}

/* As tcmalloc starts, it allocates in order to answer. */
static size_t whole_size(void *block, size_t bytes)
{
    static __thread volatile bool is_measuring;
    if (is_measuring)
        return bytes;
    is_measuring = true;
    size_t usable = LOAD(&measure)(block);
    is_measuring = false;
    return usable > bytes ? usable : bytes;
}

static ALWAYS_INLINE struct bounds_map *map_of(const void *block, bool creates)
{
    if (!block || !bounds_table)
        return NULL;
    uintptr_t key = bounds_key((uintptr_t)block), place = key % BOUNDS_REGIONS;
    return LIKELY(__atomic_load_n(&bounds_table->keys[place], __ATOMIC_ACQUIRE) == key)
               ? bounds_table->maps[place]
               : bounds_map_of(block, creates);
}

static ALWAYS_INLINE uint8_t *mark_of(const void *block, bool creates)
{
    struct bounds_map *map = map_of(block, creates);
    return map ? bounds_mark_in(map, block) : NULL;
}

/* A block that does not start at a word counts from the word that it starts in. */
static void write_mark(uint8_t *mark, const void *block, size_t bytes)
{
    bytes += (uintptr_t)block % BOUNDS_WORD_BYTES;
    if (bytes <= BOUNDS_SMALL_BYTES) {
        *mark = bounds_small_mark(bytes);
        return;
    }
    for (size_t i = 1; bytes; i++, bytes >>= MARK_DIGIT_BITS) {
        uint8_t *digit = mark_of((const char *)block + i * BOUNDS_GRANULE_BYTES, true);
        if (digit)
            *digit = MARK_DIGIT | (bytes >> MARK_DIGIT_BITS ? MARK_MORE_DIGITS : 0) |
                     bytes % MARK_MORE_DIGITS;
    }
    __atomic_store_n(mark, MARK_LARGE, __ATOMIC_RELEASE);
}

NOINLINE void *bounds_add_slowly(void *block, size_t bytes)
{
    uint8_t *mark = mark_of(block, true);
    if (!mark)
        return block;
    if (bounds_is_settled(*mark))
        bounds_give_up();
    write_mark(mark, block, LOAD(&measure) ? whole_size(block, bytes) : bytes);
    return block;
}

void bounds_remove(const void *block)
{
    uint8_t *mark = mark_of(block, false);
    if (mark)
        *mark = 0;
}

void bounds_remove_all(const void *start, size_t bytes)
{
    for (size_t offset = 0; offset < bytes; offset += BOUNDS_WORD_BYTES) {
        uint8_t *mark = mark_of((const char *)start + offset, false);
        if (mark && *mark)
            *mark = 0;
    }
}

void bounds_set_size(const void *block, size_t bytes)
{
    uint8_t *mark = mark_of(block, false);
    if (mark && bounds_is_settled(*mark))
        write_mark(mark, block, bytes);
}

static uint8_t resizing_mark(uint8_t mark)
{
    return mark == MARK_LARGE ? MARK_LARGE_RESIZING : MARK_SMALL_RESIZING;
}

static size_t large_bytes(const void *block)
{
    size_t bytes = 0;
    for (size_t i = 0; i < sizeof bytes; i++) {
        const uint8_t *digit = mark_of((const char *)block + (i + 1) * BOUNDS_GRANULE_BYTES, false);
        if (digit)
            bytes |= (size_t)(*digit % MARK_MORE_DIGITS) << i * MARK_DIGIT_BITS;
        if (!digit || !(*digit & MARK_MORE_DIGITS))
            break;
    }
    return bytes;
}

/* Returns NULL if all places are taken. The scan then sees by the mark that it lacks one. */
static struct bounds_move *list_move(const void *old, size_t bytes, uintptr_t first_word)
{
    for (size_t i = 0; i < BOUNDS_MOVES; i++) {
        struct bounds_move *move = &bounds_table->moves[i];
        if (!__atomic_load_n(&move->old, __ATOMIC_RELAXED) &&
            __sync_bool_compare_and_swap(&move->old, 0, (uintptr_t)old)) {
            move->bytes = bytes;
            move->first_word = (uintptr_t)old % BOUNDS_WORD_BYTES ? 0 : first_word;
            return move;
        }
    }
    return NULL;
}

void bounds_begin_resize(struct bounds_resize *resize, const void *old, size_t bytes)
{
    struct bounds_map *map = map_of(old, false);
    uint8_t *mark = map ? bounds_mark_in(map, old) : NULL;
    resize->map = mark && bounds_is_settled(*mark) ? map : NULL;
    if (!resize->map)
        return;
    resize->old = old;
    resize->before = *mark;
    /* An empty block may start on a page that must not be read. */
    resize->first_word = *mark == bounds_small_mark(0)
                             ? 0
                             : *(const uintptr_t *)((uintptr_t)old & -(uintptr_t)BOUNDS_WORD_BYTES);
    resize->move = *mark == MARK_LARGE && large_bytes(old) > BOUNDS_MOST_KEPT_BYTES
                       ? list_move(old, bytes, resize->first_word)
                       : NULL;
    SIGNAL_FENCE();
    *mark = resizing_mark(*mark);
}

/* Another thread may have been given the old block's address already. */
static void settle_old_mark(const struct bounds_resize *resize, uint8_t after)
{
    uint8_t *mark = bounds_mark_in(resize->map, resize->old);
    uint8_t expected = resizing_mark(resize->before);
    if (__atomic_load_n(mark, __ATOMIC_RELAXED) != expected)
        return;
    if (single_threaded())
        *mark = after;
    else
        __atomic_compare_exchange_n(mark, &expected, after, false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED);
}

void bounds_end_resize(struct bounds_resize *resize, bool old_stays, void *block, size_t bytes)
{
    bounds_add(block, bytes);
    const struct bounds_map *map = resize->map;
    if (!map)
        return;
    settle_old_mark(resize, old_stays ? resize->before : 0);
    if (resize->move)
        __atomic_store_n(&resize->move->old, 0, __ATOMIC_RELEASE);
    /* The old block's mark kept the map when the allocator gave up its last page there. */
    if (UNLIKELY(!__atomic_load_n(&map->owned_pages, __ATOMIC_RELAXED)) && !map->has_given_memory)
        bounds_release_map(resize->old);
}
