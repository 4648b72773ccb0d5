/* The table of tracked heap blocks and its filter and shadow, against a plain array. */
#include "preload/blocks/blocks.h"
#include "tests/check_main.h"
#include "tests/recorder/random.h"
#include "tests/recorder/support.h"

struct tracer tracer;
struct image image;

enum { ADDRESSES = 20000, STEPS = 100000, FIRST_ADDRESS = 0x10000 };

/* Neighbours, pages, and addresses that all fall on one count of the filter. */
static const uintptr_t strides[] = {8, 16, 4096, 1 << 24};
static uintptr_t stride;

static void set_up(void)
{
    image.min_exact_bytes = 4096;
    stride = 16;
    private_start(&tracer, sizeof tracer);
}

static void expect_same(struct block found, struct block expected)
{
    if (found.row != expected.row || found.bytes != expected.bytes ||
        found.samples != expected.samples)
        ck_abort_msg("found row %u instead of %u, or its size changed", found.row, expected.row);
}

static void take_out(uintptr_t address, struct block *expected)
{
    struct block found = {0};
    if (blocks_may_have((void *)address))
        blocks_remove(address, &found);
    expect_same(found, *expected);
    *expected = (struct block){0};
}

static struct block random_block(uint64_t *random, ref row)
{
    uint64_t bytes = random_below(random, 2) ? random_below(random, SHADOW_MAX_BYTES + 2)
                                             : (uint64_t)random_below(random, UINT32_MAX) << 13;
    return (struct block){bytes, row,
                          image.min_exact_bytes ? random_below(random, MAX_BLOCK_SAMPLES + 1)
                                                : BLOCK_EXACT};
}

/* Threads use addresses in between one another's. */
static void add_and_remove(int thread)
{
    struct block *expected = calloc(ADDRESSES, sizeof *expected);
    uintptr_t first = FIRST_ADDRESS + thread * stride, step = RACING_THREADS * stride;
    uint64_t random = thread + stride;
    for (ref row = 1; row <= STEPS; row++) {
        uint32_t i = random_below(&random, ADDRESSES);
        /* Only the table notices a block whose free was missed; exact mode's shadow may not. */
        if (random_below(&random, 3) == 0 || (expected[i].row && !image.min_exact_bytes)) {
            take_out(first + i * step, &expected[i]);
            continue;
        }
        struct block replaced = {0}, block = random_block(&random, row);
        if (!blocks_add(first + i * step, block, &replaced))
            ck_abort_msg("no room");
        expect_same(replaced, expected[i]);
        expected[i] = block;
    }
    for (uint32_t i = 0; i < ADDRESSES; i++)
        take_out(first + i * step, &expected[i]);
    free(expected);
}

START_TEST(the_table_agrees_with_an_array)
{
    image.min_exact_bytes = _i % 2 ? 4096 : 0;
    stride = strides[_i / 2];
    add_and_remove(0);
}
END_TEST

START_TEST(racing_threads_leave_the_filter_empty)
{
    race(add_and_remove);
    for (uintptr_t i = 0; i < RACING_THREADS * ADDRESSES; i++)
        if (blocks_may_have((void *)(FIRST_ADDRESS + i * stride)))
            ck_abort_msg("address %lu still passes", i);
}
END_TEST

START_TEST(racing_threads_share_the_shadows_granules)
{
    image.min_exact_bytes = 0;
    stride = 8;
    race(add_and_remove);
    ck_assert_ptr_nonnull(shadow_find(FIRST_ADDRESS));
}
END_TEST

START_TEST(a_filter_that_comes_late_knows_the_earlier_blocks)
{
    struct block replaced;
    uintptr_t end = FIRST_ADDRESS;
    for (; !tracer.filter_mask; end += 1 << 12)
        ck_assert(blocks_add(end, (struct block){.row = 1}, &replaced));
    for (uintptr_t address = FIRST_ADDRESS; address < end; address += 1 << 12)
        ck_assert(blocks_may_have((void *)address) && !blocks_may_have((void *)(address + 64)));
    ck_assert(!blocks_may_have(NULL));
}
END_TEST

START_TEST(the_end_of_a_flagged_block_is_counted)
{
    image.min_exact_bytes = 0;
    struct block block = {_i ? SHADOW_MAX_BYTES + 1 : SHADOW_MAX_BYTES, 1, BLOCK_EXACT}, found;
    ck_assert(!blocks_flag(FIRST_ADDRESS));
    for (unsigned flags = 0; flags < 3; flags++) {
        ck_assert(blocks_add(FIRST_ADDRESS, block, &found));
        for (unsigned i = 0; i < flags; i++)
            ck_assert(blocks_flag(FIRST_ADDRESS));
        take_out(FIRST_ADDRESS, &(struct block){block.bytes, block.row, block.samples});
        ck_assert_uint_eq(tracer.flagged_frees, flags);
    }
}
END_TEST

START_TEST(a_watched_address_always_passes_the_filter)
{
    struct block block = {.row = 1}, found;
    ck_assert(!blocks_may_have((void *)FIRST_ADDRESS));
    blocks_watch(FIRST_ADDRESS);
    while (!tracer.filter_mask)
        ck_assert(blocks_add(FIRST_ADDRESS, block, &found) && blocks_remove(FIRST_ADDRESS, &found));
    ck_assert(blocks_may_have((void *)FIRST_ADDRESS));
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("blocks");
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_loop_test(tests, the_table_agrees_with_an_array, 0,
                        2 * sizeof strides / sizeof *strides);
    tcase_add_test(tests, racing_threads_leave_the_filter_empty);
    tcase_add_test(tests, racing_threads_share_the_shadows_granules);
    tcase_add_test(tests, a_filter_that_comes_late_knows_the_earlier_blocks);
    tcase_add_loop_test(tests, the_end_of_a_flagged_block_is_counted, 0, 2);
    tcase_add_test(tests, a_watched_address_always_passes_the_filter);
    return run_tests("blocks", tests);
}
