/* What a merge does that its command cannot show. */
#include <sys/mman.h>
#include <unistd.h>

#include "export/trace/merge.h"
#include "tests/model/sample_model.h"
#include "tests/model/trace_file.h"

/* Last, because Check defines a macro named fail. */
#include "tests/check_main.h"

enum { INPUTS = 2 };

static struct model sample, merged;
static struct merge merge;
static struct error error;
static char paths[INPUTS][32];

/* Stores the sample, as it is now. */
static void store(int input)
{
    FILE *out = fopen(paths[input], "w");
    ck_assert(out && !perfetto_write(&sample, out) && !fclose(out));
}

static void set_up(void)
{
    model_init(&sample);
    sample_model_build(&sample);
    sample_model_annotate(&sample);
    for (int input = 0; input < INPUTS; input++) {
        snprintf(paths[input], sizeof *paths, "/proc/self/fd/%d", memfd_create("input", 0));
        store(input);
    }
}

static void tear_down(void)
{
    model_free(&sample);
    model_free(&merged);
    merge_free(&merge);
}

static void prepare(void)
{
    ck_assert(merge_prepare(&merge, (char *[]){paths[0], paths[1]}, INPUTS, &error));
}

static bool write_and_read(void)
{
    struct trace trace;
    int status;
    FILE *out = open_memstream(&trace.data, &trace.size);
    bool written = merge_write(&merge, out, &status, &error);
    ck_assert(!fclose(out) && !status);
    if (written)
        ck_assert(trace_read(trace, PERFETTO_EVERYTHING, &merged, &error) && !merged.run.partial);
    free(trace.data);
    return written;
}

START_TEST(every_time_of_a_later_clock_moves)
{
    const uint64_t later_ns = 7000000000;
    sample.run.realtime_offset_ns += (int64_t)later_ns;
    store(1);
    prepare();
    ck_assert(write_and_read());
#define EXPECT_MOVED(table, field) \
    ck_assert_uint_eq(VEC_LAST(&merged.table)->field, VEC_LAST(&sample.table)->field + later_ns)
    EXPECT_MOVED(processes, start_ns);
    EXPECT_MOVED(processes, end_ns);
    EXPECT_MOVED(processes, heap.peak_ns);
    EXPECT_MOVED(threads, start_ns);
    EXPECT_MOVED(events, start_ns);
    EXPECT_MOVED(counters, points.items[1].time_ns);
    EXPECT_MOVED(totals.call_totals, first_ns);
    EXPECT_MOVED(totals.call_totals, last_ns);
    EXPECT_MOVED(blocked, start_ns);
    EXPECT_MOVED(captures, end_ns);
    ck_assert_uint_eq(merged.captures.items[0].start_ns, sample.captures.items[0].start_ns);
    ck_assert_uint_eq(merged.run.start_ns, sample.run.start_ns);
    ck_assert_uint_eq(merged.run.end_ns, sample.run.end_ns + later_ns);
}
END_TEST

START_TEST(code_is_shared_and_captures_with_one_tag_are_one)
{
    prepare();
    ck_assert(write_and_read());
    ck_assert_uint_eq(merged.strings.count, sample.strings.count);
    ck_assert_uint_eq(merged.stacks.count, sample.stacks.count);
    ck_assert_uint_eq(merged.captures.count, 1);
    ck_assert_uint_eq(merged.captures.items[0].totals.capture_heaps.items[1].process, 3);
    ck_assert_uint_eq(merged.captures.items[0].totals.zones.items[1].process, 3);
    ck_assert_uint_eq(VEC_LAST(&merged.counters)->thread, 6);
}
END_TEST

START_TEST(a_trace_that_is_rewritten_meanwhile_is_an_error)
{
    prepare();
    if (_i == 0)
        sample.run.end_ns++;
    else if (_i == 1)
        model_add_string(&sample, "new");
    else
        VEC_PUSH(&sample.threads, (struct model_thread){.process = 1});
    store(1);
    ck_assert(!write_and_read());
    ck_assert_ptr_nonnull(strstr(error.message, "changed while"));
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("merge");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, every_time_of_a_later_clock_moves);
    tcase_add_test(tests, code_is_shared_and_captures_with_one_tag_are_one);
    tcase_add_loop_test(tests, a_trace_that_is_rewritten_meanwhile_is_an_error, 0, 3);
    return run_tests("merge", tests);
}
