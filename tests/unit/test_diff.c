/* Which rows of two runs are compared, and what chance explains. */
#include "export/report/diff.h"
#include "tests/model/builder.h"

static struct diff diff;

/* Ends the run that has been built, and starts another. */
static void add_run(enum diff_side side)
{
    if (side == DIFF_BEFORE)
        diff_init(&diff);
    diff_add_run(&diff, side, &model);
    builder_reset();
}

static void keep(const char *stack, double megabytes)
{
    HEAP(stack, 256, (uint64_t)(megabytes * MB), 1, 1, 1, 1, 1, 1, 1, 1, 1, 1);
}

static void sample_every(uint64_t bytes)
{
    model.run.sample_interval_bytes = bytes;
    process()->heap.estimated = true;
    VEC_EACH (site, &model.totals.heap_sites)
        site->estimated = true;
}

/* The text's rows of what was live at the end, by function, with single spaces. */
static void expect_changes(const char *rows)
{
    char *output = NULL;
    size_t bytes;
    FILE *out = open_memstream(&output, &bytes);
    diff_print_text(&diff, 10, &(struct page){.out = out});
    fclose(out);
    char *end = output;
    for (const char *in = output; *in; in++)
        if (*in != ' ' || (end > output && end[-1] != ' ' && end[-1] != '\n'))
            *end++ = *in;
    *end = '\0';
    char *table =
        concat("heap live at the end\nchange before after function\n", rows, "\n\n", NULL);
    ck_assert_msg(strstr(output, table), "%s", output);
    free(table);
    free(output);
    diff_free(&diff);
}

START_TEST(functions_of_one_name_are_compared_apart)
{
    for (enum diff_side side = DIFF_BEFORE; side < DIFF_SIDES; side++) {
        keep("main", side ? 1 : 4);
        add_process("upload");
        keep("main", side ? 3 : 1);
        add_run(side);
    }
    expect_changes("-3.0 MB -75% 4.0 MB 1.0 MB main main.c:1 [app]\n"
                   "+2.0 MB +200% 1.0 MB 3.0 MB main main.c:1 [upload]");
}
END_TEST

START_TEST(a_function_is_followed_to_another_folder_and_another_executable)
{
    keep("/old/disk.c/init main", 1);
    keep("/old/net.c/init main", 8);
    add_run(DIFF_BEFORE);
    add_process("app-next");
    keep("/new/cache.c/init main", 5);
    keep("/new/net.c/init main", 8);
    keep("/new/disk.c/init main", 2);
    add_run(DIFF_AFTER);
    expect_changes("+5.0 MB new 0 B 5.0 MB init cache.c:1 [app-next]\n"
                   "+1.0 MB +100% 1.0 MB 2.0 MB init disk.c:1 [app-next]");
}
END_TEST

START_TEST(a_function_whose_callers_choose_the_size_is_an_allocator)
{
    add_run(DIFF_BEFORE);
    keep("take add_name main", 1);
    HEAP("take add_image main", MB, (uint64_t)2 * MB, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1);
    add_run(DIFF_AFTER);
    expect_changes("+2.0 MB new 0 B 2.0 MB add_image main.c:1\n"
                   "+1.0 MB new 0 B 1.0 MB add_name main.c:1");
}
END_TEST

static const struct {
    uint64_t interval_kilobytes[DIFF_SIDES]; /* 0 for exact */
    double megabytes[DIFF_SIDES];
    bool fails;
} gates[] = {
    {{32, 32}, {10, 16}, true},    {{1024, 1024}, {10, 16}, false}, {{1024, 1024}, {10, 100}, true},
    {{32, 1024}, {10, 16}, false}, {{1024, 32}, {10, 16}, false},   {{0, 0}, {0, 0.5}, true},
    {{1024, 0}, {0, 0.5}, false},
};

START_TEST(the_gate_allows_for_each_runs_own_sampling)
{
    for (enum diff_side side = DIFF_BEFORE; side < DIFF_SIDES; side++) {
        if (gates[_i].megabytes[side] > 0)
            keep("add_entry main", gates[_i].megabytes[side]);
        if (gates[_i].interval_kilobytes[side])
            sample_every(gates[_i].interval_kilobytes[side] * KB);
        /* These two are counted exactly, and the work is the same. */
        process()->heap.allocations = process()->heap.allocated_bytes = 0;
        add_run(side);
    }
    char *excess = diff_excess(&diff, 10);
    ck_assert_msg(!!excess == gates[_i].fails, "%s", excess ? excess : "it passed");
    free(excess);
    diff_free(&diff);
}
END_TEST

int main(void)
{
    TCase *tests = builder_tests("diff");
    tcase_add_test(tests, functions_of_one_name_are_compared_apart);
    tcase_add_test(tests, a_function_is_followed_to_another_folder_and_another_executable);
    tcase_add_test(tests, a_function_whose_callers_choose_the_size_is_an_allocator);
    tcase_add_loop_test(tests, the_gate_allows_for_each_runs_own_sampling, 0, ARRAY_SIZE(gates));
    return run_tests("diff", tests);
}
