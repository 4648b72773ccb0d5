#include "preload/blocks/bounds.h"

#include <string.h>
#include <sys/mman.h>

#include "preload/thread/thread.h"

enum { REGION_BYTES = 1 << BOUNDS_REGION_BITS, PAGE_BYTES = 1 << BOUNDS_PAGE_BITS };

struct bounds_table *bounds_table;

COLD bool bounds_start(void)
{
    return (bounds_table = private_map_inherited(sizeof *bounds_table));
}

COLD void bounds_give_up(void)
{
    thread_ensure();
    tracer_set_flag(BOUNDS_LOST);
}

/* Huge pages would make the map of a small heap cost megabytes. */
static COLD bool ensure_map(size_t place)
{
    if (__atomic_load_n(&bounds_table->maps[place], __ATOMIC_ACQUIRE))
        return true;
    struct bounds_map *map = private_map_inherited(sizeof *map);
    if (!map)
        return false;
    SYS(madvise, map, sizeof *map, MADV_NOHUGEPAGE);
    if (!__sync_bool_compare_and_swap(&bounds_table->maps[place], NULL, map))
        private_unmap_inherited(map, sizeof *map);
    return true;
}

/* Returns NULL if there is none, or if none can be made. The lowest region passes over its first
 * place, so that the fast paths need not test for NULL. */
static struct bounds_map *map_of(const void *address, bool creates)
{
    uintptr_t key = bounds_key((uintptr_t)address);
    for (size_t step = key == bounds_key(0); step < BOUNDS_REGIONS; step++) {
        size_t place = (key + step) % BOUNDS_REGIONS;
        uintptr_t found = __atomic_load_n(&bounds_table->keys[place], __ATOMIC_ACQUIRE);
        if (!found && !(creates && ensure_map(place)))
            break;
        if (!found)
            found = __sync_val_compare_and_swap(&bounds_table->keys[place], 0, key);
        if (!found || found == key)
            return bounds_table->maps[place];
    }
    if (creates)
        bounds_give_up();
    return NULL;
}

static ALWAYS_INLINE uint8_t *mark_of(const void *block, bool creates)
{
    uint8_t *mark;
    if (!block || !bounds_table)
        return NULL;
    if (bounds_find_quickly(block, &mark))
        return mark;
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

static bool is_settled_block(uint8_t mark)
{
    return mark && (mark <= MARK_LARGEST_SMALL || mark == MARK_LARGE);
}

NOINLINE void *bounds_add_slowly(void *block, size_t bytes)
{
    uint8_t *mark = mark_of(block, true);
    if (!mark)
        return block;
    if (is_settled_block(*mark))
        bounds_give_up();
    write_mark(mark, block, bytes);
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
    if (mark && is_settled_block(*mark))
        write_mark(mark, block, bytes);
}

static uint8_t resizing_mark(uint8_t mark)
{
    return mark == MARK_LARGE ? MARK_LARGE_RESIZING : MARK_SMALL_RESIZING;
}

void bounds_begin_resize(struct bounds_resize *resize, const void *old)
{
    uint8_t *mark = mark_of(old, false);
    resize->mark = mark && is_settled_block(*mark) ? mark : NULL;
    if (!resize->mark)
        return;
    resize->before = *mark;
    resize->first_word = *(const uintptr_t *)((uintptr_t)old & -(uintptr_t)BOUNDS_WORD_BYTES);
    SIGNAL_FENCE();
    *mark = resizing_mark(*mark);
}

/* Another thread may have been given the old block's address already. */
void bounds_end_resize(struct bounds_resize *resize, bool old_stays, void *block, size_t bytes)
{
    bounds_add(block, bytes);
    uint8_t *mark = resize->mark;
    if (!mark)
        return;
    uint8_t expected = resizing_mark(resize->before), after = old_stays ? resize->before : 0;
    if (__atomic_load_n(mark, __ATOMIC_RELAXED) != expected)
        return;
    if (single_threaded())
        *mark = after;
    else
        __atomic_compare_exchange_n(mark, &expected, after, false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED);
}

void bounds_set_owned(uintptr_t start, size_t bytes, bool is_owned)
{
    uintptr_t end = (start + bytes + PAGE_BYTES - 1) & -(uintptr_t)PAGE_BYTES;
    for (uintptr_t at = (start + PAGE_BYTES - 1) & -(uintptr_t)PAGE_BYTES, stop;
         bounds_table && at < end; at = stop) {
        stop = (at | (REGION_BYTES - 1)) + 1;
        stop = stop < end ? stop : end;
        struct bounds_map *map = map_of((const void *)at, is_owned);
        if (map)
            memset(&map->owns_page[at % REGION_BYTES / PAGE_BYTES], is_owned,
                   (stop - at) / PAGE_BYTES);
    }
}
