/* The ordered table of mappings, against a plain array with an entry for each page. */
#include "preload/base/private.h"
#include "preload/memory/mapping_table.h"
#include "tests/check_main.h"
#include "tests/recorder/random.h"

enum { PAGES = 20000, STEPS = 100000, LONGEST = 4, WIDEST_CUT = 2000 };

static struct mappings table;
static ref owners[PAGES + WIDEST_CUT]; /* a page is one byte here */

static void set_up(void)
{
    static _Alignas(LARGEST_PAGE_BYTES) char statics[LARGEST_PAGE_BYTES];
    private_start(statics, sizeof statics);
}

static void take_all(uintptr_t start, uintptr_t end)
{
    struct mapping taken;
    for (uintptr_t above = UINTPTR_MAX; mapping_table_take(&table, start, end, &taken);
         above = taken.start) {
        if (taken.end > above || taken.start >= end || taken.end <= start)
            ck_abort_msg("mapping %u is out of order or of range", taken.row);
        for (uintptr_t page = taken.start; page < taken.end; owners[page++] = 0)
            if (owners[page] != taken.row)
                ck_abort_msg("found mapping %u instead of %u", taken.row, owners[page]);
    }
    for (uintptr_t page = start; page < end; page++)
        if (owners[page])
            ck_abort_msg("mapping %u was not found", owners[page]);
}

static void replace(uintptr_t start, uintptr_t end, ref row)
{
    take_all(start, end);
    if (!mapping_table_add(&table, (struct mapping){start, end, 0, row, false}))
        ck_abort_msg("no memory");
    while (start < end)
        owners[start++] = row;
}

START_TEST(it_finds_what_overlaps_a_range)
{
    uint64_t random = 1;
    for (ref step = 1; step <= STEPS; step++) {
        uintptr_t start = random_below(&random, PAGES);
        if (random_below(&random, 2000))
            replace(start, start + 1 + random_below(&random, LONGEST), step);
        else
            take_all(start, start + WIDEST_CUT);
    }
    take_all(0, PAGES + WIDEST_CUT);
    ck_assert_uint_eq(table.count, 0);
}
END_TEST

START_TEST(pages_are_half_full_whichever_way_addresses_go)
{
    for (uintptr_t i = 0; i < PAGES; i++)
        replace(_i ? i : PAGES - i, (_i ? i : PAGES - i) + 1, 1);
    ck_assert_uint_le(table.count, 2 * PAGES / MAPPING_PAGE_ITEMS);
    take_all(0, PAGES + 1);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("mapping_table");
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, it_finds_what_overlaps_a_range);
    tcase_add_loop_test(tests, pages_are_half_full_whichever_way_addresses_go, 0, 2);
    return run_tests("mapping_table", tests);
}
