#include "preload/blocks/bounds_maps.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "preload/base/latch.h"
#include "preload/thread/thread.h"

enum { REGION_BYTES = 1 << BOUNDS_REGION_BITS, PAGE_BYTES = 1 << BOUNDS_PAGE_BITS, NOWHERE = -1 };

struct bounds_table *bounds_table;
static _Atomic bool is_lost;

/* Guards all changes of the table. A forked child finds it free, perhaps in the middle of a change,
 * so a key is always stored after what it promises, and taken away before. */
static latch *lock;
static struct bounds_map *spares;

COLD bool bounds_start(void)
{
    return (lock = private_allocate(sizeof *lock)) &&
           (bounds_table = private_map_inherited(sizeof *bounds_table));
}

COLD void bounds_give_up(void)
{
    is_lost = true;
    thread_ensure();
    tracer_set_flag(BOUNDS_LOST);
}

static bool begin_change(void)
{
    if (latch_take(lock))
        return true;
    bounds_give_up();
    return false;
}

/* ---- Places ---- */

static uintptr_t key_at(size_t place)
{
    return __atomic_load_n(&bounds_table->keys[place % BOUNDS_REGIONS], __ATOMIC_ACQUIRE);
}

static void set_key(size_t place, uintptr_t key)
{
    __atomic_store_n(&bounds_table->keys[place % BOUNDS_REGIONS], key, __ATOMIC_RELEASE);
}

/* The lowest region passes over its first place, so that the fast paths need not test for NULL. */
static size_t first_step(uintptr_t key)
{
    return key == bounds_key(0);
}

static int find_place(uintptr_t key)
{
    uintptr_t found;
    for (size_t step = first_step(key); step < BOUNDS_REGIONS && (found = key_at(key + step));
         step++)
        if ((found & ~KEY_WITHOUT_MAP) == key)
            return (int)((key + step) % BOUNDS_REGIONS);
    return NOWHERE;
}

static int find_vacancy(uintptr_t key)
{
    for (size_t step = first_step(key); step < BOUNDS_REGIONS; step++)
        if (!key_at(key + step) || key_at(key + step) == KEY_VACATED)
            return (int)((key + step) % BOUNDS_REGIONS);
    bounds_give_up();
    return NOWHERE;
}

/* No search has to get past a vacated place that has an empty one after it. */
static void vacate(size_t place)
{
    set_key(place, KEY_VACATED);
    for (; key_at(place) == KEY_VACATED && !key_at(place + 1); place--)
        set_key(place, 0);
}

/* ---- Maps. Call these with the lock. ---- */

/* Huge pages would make the map of a small heap cost megabytes. */
static struct bounds_map *take_map(void)
{
    struct bounds_map *map = spares;
    if (map)
        spares = map->next_spare;
    else if ((map = private_map_inherited(sizeof *map)))
        SYS(madvise, map, sizeof *map, MADV_NOHUGEPAGE);
    else
        bounds_give_up();
    return map;
}

static void set_pages(struct bounds_map *map, size_t first, size_t count, bool is_owned)
{
    uint32_t owned = map->owned_pages;
    for (size_t page = first; page < first + count; page++)
        owned += is_owned - map->owns_page[page];
    memset(&map->owns_page[first], is_owned, count);
    __atomic_store_n(&map->owned_pages, owned, __ATOMIC_RELAXED);
}

static struct bounds_map *ensure_map(uintptr_t key)
{
    int place = find_place(key);
    bool is_known = place != NOWHERE;
    if (is_known && key_at(place) == key)
        return bounds_table->maps[place];
    struct bounds_map *map;
    if ((!is_known && (place = find_vacancy(key)) == NOWHERE) || !(map = take_map()))
        return NULL;
    if (is_known)
        set_pages(map, 0, BOUNDS_PAGES, true);
    bounds_table->maps[place] = map;
    set_key(place, key);
    return map;
}

/* Returns whether any of these marks is a block's. One that is not in a call of realloc, although
 * the allocator owns no page here, must be in memory that the program has given it. */
static bool look_for_blocks(struct bounds_map *map, const uint8_t *marks, size_t count)
{
    bool has_any = false;
    for (const uint8_t *end = marks + count; marks < end; marks += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, marks, sizeof word);
        for (; word; word >>= CHAR_BIT) {
            uint8_t mark = word;
            has_any |= mark && !(mark & MARK_DIGIT);
            map->has_given_memory |= bounds_is_settled(mark);
        }
    }
    return has_any;
}

/* Reading the pages that were never touched would cost a fault each. */
static bool has_blocks(struct bounds_map *map)
{
    static BULKY uint8_t resident[BOUNDS_MARKS / SMALLEST_PAGE_BYTES];
    size_t page_bytes = sys_page_bytes();
    bool is_known = SYS(mincore, map->marks, sizeof map->marks, resident) == 0;
    for (size_t page = 0; page < BOUNDS_MARKS / page_bytes; page++)
        if ((!is_known || resident[page] & 1) &&
            look_for_blocks(map, &map->marks[page * page_bytes], page_bytes))
            return true;
    return false;
}

/* The place keeps pointing to the map, for a thread that has just read the key. */
static void release_if_unused(uintptr_t key)
{
    int place = find_place(key);
    struct bounds_map *map =
        place != NOWHERE && key_at(place) == key ? bounds_table->maps[place] : NULL;
    if (!map || map->owned_pages || map->has_given_memory || has_blocks(map))
        return;
    vacate(place);
    SYS(madvise, map, sizeof *map, MADV_DONTNEED);
    map->next_spare = spares;
    SIGNAL_FENCE();
    spares = map;
}

static void set_owned_in_region(uintptr_t start, size_t bytes, bool is_owned)
{
    uintptr_t key = bounds_key(start);
    int place = find_place(key);
    bool is_whole = bytes == REGION_BYTES;
    if (place == NOWHERE ? !is_owned : key_at(place) != key && is_owned)
        return;
    if (is_whole && place == NOWHERE) {
        if ((place = find_vacancy(key)) != NOWHERE)
            set_key(place, key | KEY_WITHOUT_MAP);
    } else if (is_whole && key_at(place) != key) {
        vacate(place);
    } else {
        struct bounds_map *map = ensure_map(key);
        if (map)
            set_pages(map, start % REGION_BYTES / PAGE_BYTES, bytes / PAGE_BYTES, is_owned);
        release_if_unused(key);
    }
}

/* ---- For others ---- */

static COLD struct bounds_map *create_map(uintptr_t key)
{
    if (!begin_change())
        return NULL;
    struct bounds_map *map = ensure_map(key);
    if (map && !map->owned_pages)
        map->has_given_memory = true;
    latch_drop(lock);
    return map;
}

struct bounds_map *bounds_map_of(const void *address, bool creates)
{
    if (LOAD(&is_lost))
        return NULL;
    uintptr_t key = bounds_key((uintptr_t)address);
    int place = find_place(key);
    if (place != NOWHERE && key_at(place) == key)
        return bounds_table->maps[place];
    return creates ? create_map(key) : NULL;
}

COLD void bounds_release_map(const void *address)
{
    if (LOAD(&is_lost) || !begin_change())
        return;
    release_if_unused(bounds_key((uintptr_t)address));
    latch_drop(lock);
}

void bounds_set_owned(uintptr_t start, size_t bytes, bool is_owned)
{
    if (!bounds_table || LOAD(&is_lost) || !begin_change())
        return;
    uintptr_t end = (start + bytes + PAGE_BYTES - 1) & -(uintptr_t)PAGE_BYTES;
    for (uintptr_t at = (start + PAGE_BYTES - 1) & -(uintptr_t)PAGE_BYTES, stop;
         at < end && !LOAD(&is_lost); at = stop) {
        stop = (at | (REGION_BYTES - 1)) + 1;
        stop = stop < end ? stop : end;
        set_owned_in_region(at, stop - at, is_owned);
    }
    latch_drop(lock);
}
