#include "preload/python/probe.h"

#include <sys/mman.h>

#include "tests/check_main.h"

enum { PAGE_BYTES = 64 << 10, PAGES = 8, APART_BYTES = PROBE_PAGES * PAGE_BYTES };

/* Only a page that is remembered can still seem readable. */
START_TEST(pages_that_want_one_slot_are_each_asked_about_once)
{
    size_t bytes = (size_t)PAGES * APART_BYTES;
    void *memory = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct probe probe = {0};
    for (int turn = 0; turn < 2; turn++) {
        for (size_t at = 0; at < bytes; at += APART_BYTES)
            ck_assert(probe_pages(&probe, (uintptr_t)memory + at, 1));
        ck_assert_int_eq(mprotect(memory, bytes, PROT_NONE), 0);
    }
    ck_assert(!probe_pages(&probe, (uintptr_t)memory + PAGE_BYTES, 1));
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("probe");
    tcase_add_test(tests, pages_that_want_one_slot_are_each_asked_about_once);
    return run_tests("probe", tests);
}
