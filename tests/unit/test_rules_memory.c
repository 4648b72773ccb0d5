/* leak, growth and peak, of the heap and of mappings. */
#include <signal.h>

#include "tests/model/builder.h"

#define CONSTANT 1, 1, 1, 1, 1, 1, 1, 1, 1, 1
#define SPIKE 0, 0, 0, 0, 1, 0, 0, 0, 0, 0

/* ---- leak ---- */

START_TEST(a_lost_block_is_a_leak_and_a_kept_one_is_not)
{
    HEAP("load main", KB, KB, CONSTANT);
    EXPECT_HEALTH();
    add_loss("load main", KB, 1);
    EXPECT("leak load");
    EXPECT_SAYS(0, "1.0 KB lost in 1 block");
}
END_TEST

START_TEST(a_lost_structure_counts_for_the_block_that_held_it)
{
    HEAP("parse main", KB, KB, CONSTANT);
    HEAP("add_child parse:2 main", KB, (uint64_t)9 * KB, CONSTANT);
    struct model_scan_site *root = add_loss("parse main", KB, 1);
    root->lost_bytes *= 10;
    root->lost_blocks = 10;
    struct model_scan_site *children = add_loss("add_child parse:2 main", (uint64_t)9 * KB, 9);
    children->lost_bytes = children->lost_blocks = children->structures = 0;
    EXPECT("leak parse");
    EXPECT_SAYS(0, "in 10 blocks, as 1 structure");
}
END_TEST

START_TEST(a_loss_that_goes_on_is_growth_even_in_a_job)
{
    HEAP("reply main", KB, MB, RISING);
    add_loss("reply main", (uint64_t)10 * MB, 10240);
    EXPECT("growth reply");
    ck_assert(finding_is_among(finding(0), 1u << FINDING_LEAK));
    ck_assert_uint_eq(finding_tables(finding(0)), 1u << SOURCE_HEAP | 1u << SOURCE_SCAN);
}
END_TEST

START_TEST(only_an_innocent_caller_moves_the_blame_for_a_leak)
{
    HEAP("buf_append log_job run main", KB, KB, CONSTANT);
    add_loss("buf_append log_job run main", KB, 1);
    EXPECT("leak buf_append");
    add_passing_blocks("buf_append greet run:2 main", KB, 50);
    EXPECT("leak log_job");
    EXPECT_SAYS(0, "(via buf_append)");
}
END_TEST

/* ---- growth ---- */

START_TEST(what_a_service_keeps_is_growth_and_what_a_job_keeps_is_not)
{
    HEAP("remember main", KB, MB, RISING);
    EXPECT_HEALTH();
    serve();
    EXPECT("growth remember");
    EXPECT_SAYS(0, "10 MB in 10,240 blocks, still growing");
    ck_assert(!finding_is_among(finding(0), 1u << FINDING_LEAK));
}
END_TEST

static const struct {
    const char *verdict;
    double megabytes[10];
} histories[] = {
    {"growth keep", {1, 2, 3, 4, 5, 6, 7, 8, 9, 0}}, /* until the final clean-up */
    {"", {5, 5, 5, 5, 5, 5, 5, 5, 5, 5}},            /* a table */
    {"", {2, 4, 6, 8, 8, 8, 8, 8, 8, 8}},            /* a cache that has filled */
    {"", {1, 4, 8, 1, 4, 8, 1, 4, 8, 1}},            /* batches */
    {"", {.001, .002, .003, .004, .005, .006, .007, .008, .009, .01}},
};

START_TEST(growth_goes_by_the_shape_of_the_history)
{
    serve();
    add_heap("keep main", KB, MB, histories[_i].megabytes);
    EXPECT(histories[_i].verdict);
}
END_TEST

START_TEST(a_drop_is_the_final_clean_up_only_once_it_has_stopped_serving)
{
    HEAP("keep main", KB, MB, 1, 2, 3, 4, 5, 6, 7, 0, 0, 0);
    struct model_call_total *polls = WAITS("poll", "serve main", .count = 100, .idle_waits = 100);
    EXPECT_HEALTH();
    polls->last_ns = SECONDS(7.5);
    EXPECT("growth keep");
    EXPECT_SAYS(0, "until the final clean-up");
    process()->end = END_RUNNING;
    EXPECT_HEALTH();
}
END_TEST

START_TEST(a_start_up_is_no_growth)
{
    HEAP("import main", KB, (uint64_t)100 * KB, RISING);
    process()->end = END_SIGNAL;
    process()->end_code = SIGTERM;
    EXPECT("growth import");
    for (int i = 0; i < 20; i++)
        OPENS("import:2 main", COUNT(i), FILE_PRESUMED, .count = 1, .first_ns = SECONDS(i / 2.0));
    EXPECT_HEALTH();
    struct model_call_total *polls =
        WAITS("poll", "serve main", .count = 100, .idle_waits = 100, .first_ns = SECONDS(9));
    EXPECT_HEALTH();
    polls->first_ns = SECOND;
    EXPECT("growth import");
}
END_TEST

START_TEST(the_parts_of_a_job_on_many_files_are_no_service)
{
    add_process("app")->parent = 1;
    HEAP("add_file main", KB, MB, RISING);
    READS("receive main", "unix socket", FILE_STREAM_SOCKET, .count = 100);
    for (int i = 0; i < 20; i++)
        OPENS("copy main", COUNT(i), FILE_PRESUMED, .count = 1, .first_ns = SECONDS(i / 2.0));
    EXPECT_HEALTH();
    IO("accept", ACTION_CREATE, "admit main", "unix socket", FILE_STREAM_SOCKET, .count = 1,
       .traits = TRAIT_ACCEPTS);
    EXPECT("growth add_file");
}
END_TEST

START_TEST(a_buffer_that_doubles_is_growth)
{
    serve();
    HEAP("archive main", MB, MB, 1, 2, 2, 4, 4, 4, 8, 8, 8, 8);
    struct model_heap_site *site = model.totals.heap_sites.items;
    site->at_peak = site->at_end = (struct heap_flow){(uint64_t)15 * MB, 4, (uint64_t)7 * MB, 3};
    EXPECT("growth archive");
    EXPECT_SAYS(0, "after 3 reallocations, growing until 7.0 s");
}
END_TEST

START_TEST(a_few_samples_are_no_growth)
{
    serve();
    HEAP("keep main", 64, (uint64_t)16 * KB, RISING);
    EXPECT("growth keep");
    model.totals.heap_sites.items->estimated = process()->heap.estimated = true;
    EXPECT_HEALTH();
}
END_TEST

START_TEST(growth_names_what_keeps_it_unless_it_is_only_address_space)
{
    serve();
    HEAP("open_session main", MB, MB, RISING);
    struct model_scan_site *scan = add_loss("open_session main", 0, 0);
    scan->retained_by = text("sessions\nadd_bucket");
    EXPECT("growth open_session");
    EXPECT_SAYS(0, "kept by sessions -> open_session");
    scan->untouched_bytes = (uint64_t)10 * MB - (uint64_t)40 * KB;
    EXPECT_HEALTH();
}
END_TEST

static const struct {
    bool makes_a_service;
    struct model_call_total calls;
} habits[] = {
    {true, {.category = CATEGORY_WAIT, .idle_waits = 50}},
    {false, {.category = CATEGORY_WAIT, .idle_waits = 50, .last_ns = SECOND}},
    {false, {.category = CATEGORY_WAIT, .idle_waits = 3}},
    {true, {.category = CATEGORY_IO, .action = ACTION_CREATE, .traits = TRAIT_ACCEPTS}},
    {true, {.category = CATEGORY_IO, .action = ACTION_READ, .file_kind = FILE_STREAM_SOCKET}},
    {true, {.category = CATEGORY_IO, .action = ACTION_READ, .file_kind = FILE_EVENTS}},
    {false, {.category = CATEGORY_IO, .action = ACTION_READ, .file_kind = FILE_PIPE}},
    {false, {.category = CATEGORY_IO, .action = ACTION_READ, .file_kind = FILE_DEVICE}},
    {false, {.category = CATEGORY_IO, .action = ACTION_READ, .file_kind = FILE_STORED}},
};

START_TEST(a_service_keeps_going_back_to_wait)
{
    HEAP("keep main", KB, MB, RISING);
    add_calls("call", "wait main", "object", habits[_i].calls)->count = 50;
    EXPECT(habits[_i].makes_a_service ? "growth keep" : "");
}
END_TEST

START_TEST(a_killed_process_is_a_service)
{
    HEAP("keep main", KB, (uint64_t)100 * KB, RISING);
    kill_process();
    EXPECT("growth keep");
}
END_TEST

START_TEST(a_thread_that_ticks_beside_a_job_answers_for_its_own_memory)
{
    thread_id worker = add_thread();
    model.threads.items[worker].time.running_ns = RUN_NS;
    HEAP("index_words main", KB, MB, RISING);
    HEAP("tick:2 ticker", KB, MB, RISING);
    split_time(WAITS("usleep", "tick ticker", .count = 100, .idle_waits = 100, .total_ns = RUN_NS),
               0, RUN_NS);
    EXPECT("growth tick");
}
END_TEST

START_TEST(a_runtimes_thread_that_backs_off_makes_no_job_a_service)
{
    thread_id worker = add_thread();
    model.threads.items[worker].time =
        (struct model_time){.running_ns = RUN_NS - SECOND, .wait_ns = SECOND};
    HEAP("emit compile start", KB, MB, RISING);
    split_time(WAITS("pthread_cond_wait", "take compile start", .count = 9, .total_ns = SECOND), 0,
               SECOND);
    split_time(WAITS("nanosleep", "halt collect start", .count = 40, .idle_waits = 40,
                     .total_ns = (uint64_t)3 * MS),
               0, (uint64_t)3 * MS);
    model.totals.call_times.items[0].is_busy = true;
    model.totals.call_times.items[1].is_busy = false;
    EXPECT_HEALTH();
    model.totals.call_times.items[1].is_busy = true;
    EXPECT("growth emit");
}
END_TEST

START_TEST(a_timer_makes_a_service_only_of_those_whose_work_waits_for_it)
{
    thread_id worker = add_thread();
    model.threads.items[worker].time.running_ns = SECONDS(2);
    HEAP("keep main", KB, MB, RISING);
    split_time(READS("tick main", "timerfd", FILE_EVENTS, .count = 100, .total_ns = SECONDS(8)), 0,
               SECONDS(8));
    EXPECT("growth keep");
    model.totals.call_times.items->is_busy = false;
    EXPECT_HEALTH();
}
END_TEST

START_TEST(lost_growth_comes_before_larger_growth_that_is_kept)
{
    serve();
    HEAP("keep main", KB, (uint64_t)10 * MB, RISING);
    HEAP("lose main", KB, (uint64_t)100 * KB, RISING);
    add_loss("lose main", (uint64_t)1000 * KB, 1000);
    EXPECT("growth lose; growth keep");
}
END_TEST

/* ---- peak ---- */

static const struct {
    const char *verdict;
    double megabytes[10];
} surges[] = {
    {"peak sort", {0, 0, 0, 0, 200, 0, 0, 0, 0, 0}},      {"", {0, 0, 0, 0, 8, 0, 0, 0, 0, 0}},
    {"", {0, 200, 200, 200, 200, 200, 200, 200, 200, 0}}, /* a working set */
    {"", {20, 40, 60, 80, 100, 120, 140, 160, 180, 0}},   /* a job's data */
    {"", {200, 0, 200, 0, 200, 0, 200, 0, 200, 0}},       /* batches */
};

START_TEST(a_peak_is_large_and_passes)
{
    HEAP("load main", KB, MB, CONSTANT);
    add_heap("sort main", MB, MB, surges[_i].megabytes);
    EXPECT(surges[_i].verdict);
}
END_TEST

START_TEST(a_jobs_working_copies_of_its_data_are_no_peak)
{
    HEAP("read_image main", (uint64_t)30 * MB, (uint64_t)30 * MB, CONSTANT);
    HEAP("blur main", (uint64_t)30 * MB, (uint64_t)60 * MB, SPIKE);
    EXPECT_HEALTH();
    serve();
    EXPECT("peak blur");
}
END_TEST

START_TEST(a_job_that_waits_for_its_input_has_no_peak_in_its_only_work)
{
    HEAP("load main", KB, MB, CONSTANT);
    HEAP("sort main", MB, MB, 0, 0, 0, 0, 200, 0, 0, 0, 0, 0);
    COUNTER(COUNTER_CPU, 100, _i, _i, _i, _i, 1, _i, _i, _i, _i, _i);
    EXPECT(_i ? "peak sort" : "");
}
END_TEST

START_TEST(a_peak_that_was_never_resident_is_none)
{
    HEAP("reserve main", MB, (uint64_t)200 * MB, SPIKE);
    EXPECT("peak reserve");
    process()->peak_rss_bytes = (uint64_t)4 * MB;
    EXPECT_HEALTH();
}
END_TEST

START_TEST(a_process_can_die_of_its_peak)
{
    HEAP("decode main", MB, MB, 1, 1, 1, 1, 1, 1, 1, 1, 1, 900);
    kill_process();
    EXPECT("peak decode");
    EXPECT_SAYS(0, "when it died");
}
END_TEST

/* ---- Mappings ---- */

static struct model_call_total *map(const char *stack, uint64_t count, uint64_t megabytes)
{
    process()->peak_rss_bytes += megabytes * MB;
    return CALLS("mmap", stack, NULL, .category = CATEGORY_MMAP, .action = ACTION_MAP,
                 .count = count, .bytes = megabytes * MB, .live_peak = megabytes * MB);
}

START_TEST(mappings_that_a_service_keeps_are_growth)
{
    map("spool main", 100, 100)->live = (uint64_t)100 * MB;
    COUNTER(COUNTER_MAPPED, (uint64_t)10 * MB, RISING);
    EXPECT_HEALTH();
    serve();
    EXPECT("growth spool");
    EXPECT_SAYS(0, "100 MB mapped outside malloc");
}
END_TEST

START_TEST(a_collector_may_enlarge_its_young_generation)
{
    serve();
    struct model_call_total *pages = map("allocate_page reply main", 100, _i ? 200 : 20);
    pages->live = pages->bytes;
    model.frames.items[stack_frame(&model, pages->stack, 0)].flags = FRAME_RUNTIME | FRAME_ENGINE;
    COUNTER(COUNTER_MAPPED, pages->bytes / 10, RISING);
    EXPECT(_i ? "growth reply" : "");
}
END_TEST

START_TEST(what_the_runtime_maps_is_left_to_the_heap)
{
    serve();
    map("libc.so/malloc spool main", 100, 100)->live = (uint64_t)100 * MB;
    COUNTER(COUNTER_MAPPED, (uint64_t)10 * MB, RISING);
    EXPECT_HEALTH();
}
END_TEST

START_TEST(a_passing_mapping_is_a_peak_unless_it_is_of_a_file)
{
    struct model_call_total *mapping = map("merge main", 1, 300);
    COUNTER(COUNTER_MAPPED, (uint64_t)300 * MB, SPIKE);
    EXPECT("peak merge");
    mapping->object = text("/data/runs");
    EXPECT_HEALTH();
}
END_TEST

int main(void)
{
    TCase *tests = builder_tests("rules_memory");
    tcase_add_test(tests, a_lost_block_is_a_leak_and_a_kept_one_is_not);
    tcase_add_test(tests, a_lost_structure_counts_for_the_block_that_held_it);
    tcase_add_test(tests, a_loss_that_goes_on_is_growth_even_in_a_job);
    tcase_add_test(tests, only_an_innocent_caller_moves_the_blame_for_a_leak);
    tcase_add_test(tests, what_a_service_keeps_is_growth_and_what_a_job_keeps_is_not);
    tcase_add_loop_test(tests, growth_goes_by_the_shape_of_the_history, 0, ARRAY_SIZE(histories));
    tcase_add_test(tests, a_drop_is_the_final_clean_up_only_once_it_has_stopped_serving);
    tcase_add_test(tests, a_start_up_is_no_growth);
    tcase_add_test(tests, the_parts_of_a_job_on_many_files_are_no_service);
    tcase_add_test(tests, a_jobs_working_copies_of_its_data_are_no_peak);
    tcase_add_test(tests, a_buffer_that_doubles_is_growth);
    tcase_add_test(tests, a_few_samples_are_no_growth);
    tcase_add_test(tests, growth_names_what_keeps_it_unless_it_is_only_address_space);
    tcase_add_loop_test(tests, a_service_keeps_going_back_to_wait, 0, ARRAY_SIZE(habits));
    tcase_add_test(tests, a_killed_process_is_a_service);
    tcase_add_test(tests, a_thread_that_ticks_beside_a_job_answers_for_its_own_memory);
    tcase_add_test(tests, a_runtimes_thread_that_backs_off_makes_no_job_a_service);
    tcase_add_test(tests, a_timer_makes_a_service_only_of_those_whose_work_waits_for_it);
    tcase_add_test(tests, lost_growth_comes_before_larger_growth_that_is_kept);
    tcase_add_loop_test(tests, a_peak_is_large_and_passes, 0, ARRAY_SIZE(surges));
    tcase_add_loop_test(tests, a_job_that_waits_for_its_input_has_no_peak_in_its_only_work, 0, 2);
    tcase_add_test(tests, a_peak_that_was_never_resident_is_none);
    tcase_add_test(tests, a_process_can_die_of_its_peak);
    tcase_add_test(tests, mappings_that_a_service_keeps_are_growth);
    tcase_add_loop_test(tests, a_collector_may_enlarge_its_young_generation, 0, 2);
    tcase_add_test(tests, what_the_runtime_maps_is_left_to_the_heap);
    tcase_add_test(tests, a_passing_mapping_is_a_peak_unless_it_is_of_a_file);
    return run_tests("rules_memory", tests);
}
