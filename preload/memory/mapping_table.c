#include "preload/memory/mapping_table.h"

#include <string.h>

#include "preload/base/private.h"
#include "preload/base/sys.h"

enum { FIRST_SHELVES = 4 };

/* The first shelf with a mapping that starts below `end`, or else the last. Neither search
 * branches on what it reads, which could not be predicted. */
static struct mapping_shelf *find_shelf(const struct mappings *table, uintptr_t end)
{
    struct mapping_shelf *first = table->shelves;
    for (size_t count = table->count; count > 1; count -= count / 2)
        first += first[count / 2 - 1].lowest_start >= end ? count / 2 : 0;
    return first;
}

/* The place of the first mapping that starts below `end`, or else the page's count. */
static size_t find_place(const struct mapping_page *page, uintptr_t end)
{
    size_t place = 0;
    for (size_t i = 0; i < page->count; i++)
        place += page->items[i].start >= end;
    return place;
}

static void relabel(struct mapping_shelf *shelf)
{
    shelf->lowest_start = shelf->page->items[shelf->page->count - 1].start;
}

static bool make_room_for_shelf(struct mappings *table)
{
    if (table->count < table->capacity)
        return true;
    size_t old_capacity = table->capacity,
           capacity = old_capacity ? 2 * old_capacity : FIRST_SHELVES;
    struct mapping_shelf *old = table->shelves, *shelves = private_allocate(capacity * sizeof *old);
    if (!shelves)
        return false;
    if (old)
        memcpy(shelves, old, table->count * sizeof *old);
    table->shelves = shelves;
    SIGNAL_FENCE();
    table->capacity = capacity;
    private_free(old, old_capacity * sizeof *old);
    return true;
}

/* Returns a new shelf with an empty page, or NULL. The others may move. */
static struct mapping_shelf *add_shelf(struct mappings *table, size_t place)
{
    if (!make_room_for_shelf(table))
        return NULL;
    struct mapping_page *page = table->spare ? table->spare : private_allocate(sizeof *page);
    if (!page)
        return NULL;
    table->spare = page->next_spare;
    struct mapping_shelf *shelf = &table->shelves[place];
    memmove(shelf + 1, shelf, (table->count - place) * sizeof *shelf);
    *shelf = (struct mapping_shelf){.page = page};
    table->count++;
    return shelf;
}

static void remove_shelf(struct mappings *table, struct mapping_shelf *shelf)
{
    shelf->page->next_spare = table->spare;
    table->spare = shelf->page;
    table->count--;
    memmove(shelf, shelf + 1, (table->shelves + table->count - shelf) * sizeof *shelf);
}

static COLD bool split(struct mappings *table, const struct mapping_shelf *full)
{
    struct mapping_page *page = full->page;
    struct mapping_shelf *added = add_shelf(table, full - table->shelves + 1);
    if (!added)
        return false;
    size_t half = MAPPING_PAGE_ITEMS / 2;
    memcpy(added->page->items, page->items + half, half * sizeof *page->items);
    page->count = added->page->count = half;
    relabel(added - 1);
    relabel(added);
    return true;
}

bool mapping_table_add(struct mappings *table, struct mapping mapping)
{
    struct mapping_shelf *shelf =
        table->count ? find_shelf(table, mapping.end) : add_shelf(table, 0);
    if (shelf && shelf->page->count == MAPPING_PAGE_ITEMS)
        shelf = split(table, shelf) ? find_shelf(table, mapping.end) : NULL;
    if (!shelf)
        return false;
    struct mapping_page *page = shelf->page;
    size_t place = find_place(page, mapping.end);
    memmove(&page->items[place + 1], &page->items[place], (page->count - place) * sizeof mapping);
    page->items[place] = mapping;
    page->count++;
    relabel(shelf);
    return true;
}

bool mapping_table_take(struct mappings *table, uintptr_t start, uintptr_t end,
                        struct mapping *taken)
{
    if (!table->count)
        return false;
    struct mapping_shelf *shelf = find_shelf(table, end);
    struct mapping_page *page = shelf->page;
    size_t place = find_place(page, end);
    if (place == page->count || page->items[place].end <= start)
        return false;
    *taken = page->items[place];
    page->count--;
    memmove(&page->items[place], &page->items[place + 1], (page->count - place) * sizeof *taken);
    if (page->count)
        relabel(shelf);
    else
        remove_shelf(table, shelf);
    return true;
}
