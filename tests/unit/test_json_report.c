#include "export/report/json_report.h"
#include "export/report/rollup.h"
#include "symbolize/base/memory.h"
#include "tests/check_main.h"
#include "tests/model/sample_model.h"

static struct model model;

static void set_up(void)
{
    model_init(&model);
}

static void tear_down(void)
{
    model_free(&model);
}

/* Each piece must follow the one before. Their ' stands for ". */
static void expect_pieces(const char *const *pieces, size_t count)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    report_write_json(&model, out);
    fclose(out);
    for (char *quote = text; (quote = strchr(quote, '"'));)
        *quote = '\'';
    const char *at = text;
    for (size_t i = 0; i < count; i++) {
        at = strstr(at, pieces[i]);
        ck_assert_msg(at, "missing or misplaced: %s", pieces[i]);
    }
    free(text);
}

START_TEST(the_report_has_the_models_values)
{
    static const char *const pieces[] = {
        "'schema': 1,",
        "'partial': false,",
        "'attached': false,",
        "'findings': [\n    {'kind': 'fd-leak', 'message': 'plugin server.c:7  2 descriptors ",
        "{'kind': 'leak', 'message': 'parse server.c:12  200 B lost in 1 block",
        "'bytes': 200, 'unreachable': true, 'retained_by': null,",
        "{'kind': 'unseen', 'message': 'helper has own malloc', 'process': 2,",
        "'stacks': []}\n  ],",
        "{'id': 1, 'pid': 41, 'name': 'server', 'command': './server \\'a b\\'', 'title': null,",
        "'parent': null,",
        "'end': 'exec', 'start_ns'",
        "'heap': {'allocations': 5, 'allocated_bytes': 1500, 'peak_bytes': 1000, ",
        "'leaked_bytes': 300, 'unreachable_bytes': 200, 'unreachable_blocks': 3, ",
        "'unparsed_bytes': 64, 'allocator_free_bytes': 700, ",
        "'not_scanned': null, 'rss': {'bytes': 8000, 'live_bytes': 300, 'free_bytes': 600, ",
        "'mapped_bytes': 4096, 'other_bytes': 3004}, 'unreachable_before_bytes': 640, ",
        "'estimated': true, 'unseen': false}",
        "'lock_wait_ns': 9500, 'other_wait_ns': 70}",
        "{'id': 2, 'pid': 41, 'name': 'helper', 'command': null, 'title': null, 'parent': 1,",
        "'end': 'signal', 'signal': 9,",
        "'unreachable_bytes': null, 'unreachable_blocks': null, 'unparsed_bytes': null, ",
        "'allocator_free_bytes': null, 'not_scanned': 'it was ",
        "{'path': '/in', 'opens': 2, 'reads': 5, 'read_bytes': 450, 'writes': 0, ",
        "'calls': 8, 'errors': 1, 'time_ns': 40, 'still_open': 1}",
        "{'path': '/out', 'opens': 0, 'reads': 0, 'read_bytes': 0, 'writes': 1, ",
        "'written_bytes': 50,",
        "{'lock': 'store_lock', 'contended': 3, 'wait_ns': 9500, 'max_wait_ns': 8000}\n  ],",
        "'unreachable': [\n      {'function': 'parse',",
        "'unreachable_bytes': 200, 'unreachable_blocks': 1, 'peak_bytes': 600,",
        "'wait_ns': 20000000, 'stack': ['parse', 'load', 'main'], 'holder': 42,",
        "{'kind': 'limit', 'message': 'the ring wrapped', 'process': null}",
        "'lost': {\n    'timeline_events': 11,\n    'stacks': 2\n  }\n}\n",
    };
    sample_model_build(&model);
    expect_pieces(pieces, ARRAY_SIZE(pieces));
}
END_TEST

START_TEST(an_empty_model_has_every_key)
{
    static const char *const pieces[] = {"'partial': true", "'findings': []", "'processes': []",
                                         "'files': []",     "'locks': []",    "'lost': {"};
    model.run.partial = true;
    expect_pieces(pieces, ARRAY_SIZE(pieces));
}
END_TEST

START_TEST(totals_are_summed_by_process_and_ranked)
{
    sample_model_build(&model);
    string_id hot = model_add_string(&model, "hot");
    struct model_call_total total = {
        .process = 2, .stack = 1, .object = hot, .category = CATEGORY_LOCK, .total_ns = 10000};
    VEC_PUSH(&model.totals.call_totals, total);
    total.category = CATEGORY_IO;
    total.action = ACTION_WRITE;
    total.bytes = 100;
    VEC_PUSH(&model.totals.call_totals, total);

    struct rollup rollup;
    rollup_build(&model, &rollup);
    ck_assert_uint_eq(rollup.objects[BY_LOCK].items[0].name, hot);
    ck_assert_uint_eq(rollup.objects[BY_FILE].items[1].name, hot);
    const struct process_rollup *processes = rollup.processes;
    ck_assert_uint_eq(processes[1].of[SOURCE_IO].read_bytes, 400);
    ck_assert_uint_eq(processes[2].of[SOURCE_IO].written_bytes, 150);
    ck_assert_uint_eq(processes[1].threads, 2);
    ck_assert_uint_eq(processes[0].of[SOURCE_IO].read_bytes, 450);
    ck_assert_uint_eq(processes[0].of[SOURCE_LOCKS].time_ns, 19500);
    rollup_free(&rollup);
}
END_TEST

START_TEST(a_sites_mapping_peak_is_at_most_each_processs)
{
    sample_model_build(&model);
    for (uint32_t i = 0; i < 6; i++)
        VEC_PUSH(&model.totals.call_totals,
                 (struct model_call_total){1 + i % 2, 3, .object = 1 + i, .category = CATEGORY_MMAP,
                                           .live_peak = 3000});
    /* The first process had 4,096 bytes mapped at most. Of the second that is not known. */
    static const char *const pieces[] = {"'mapped': [", "'function': 'store'",
                                         "'live_peak': 13096"};
    expect_pieces(pieces, ARRAY_SIZE(pieces));
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("json_report");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, the_report_has_the_models_values);
    tcase_add_test(tests, an_empty_model_has_every_key);
    tcase_add_test(tests, totals_are_summed_by_process_and_ranked);
    tcase_add_test(tests, a_sites_mapping_peak_is_at_most_each_processs);
    return run_tests("json_report", tests);
}
