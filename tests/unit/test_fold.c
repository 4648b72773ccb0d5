/* What folding a huge tree keeps, and that it loses no total. */
#include "export/analysis/fold.h"
#include "export/report/json_report.h"
#include "export/watch/products.h"
#include "tests/model/trace_file.h"

/* Last, because Check defines a macro named fail. */
#include "tests/check_main.h"

enum { CHILDREN = MAX_UNFOLDED_PROCESSES + 2000, FIRST_PID = 100, STEP_NS = 1000 };
/* These children come early, so that none is among the latest. */
enum { LONG = 10, BUSY, LARGE, KILLED, FAILED, STUCK, PLAIN, ORPHAN };

static struct model model;
static stack_id stack;

static struct model_process *add_process(const char *name, process_id parent)
{
    process_id id = model.processes.count;
    uint64_t start_ns = (uint64_t)id * STEP_NS;
    VEC_PUSH(&model.processes, (struct model_process){FIRST_PID + id, FIRST_PID + id, parent,
                                                      model_add_string(&model, name), .rank = -1,
                                                      .start_ns = start_ns, .end_ns = start_ns + 10,
                                                      .end = END_EXIT, .traced = true, .cpu_ns = 5,
                                                      .heap = {1, 8, 8, .leaked_bytes = 8}});
    VEC_PUSH(&model.threads, (struct model_thread){id, FIRST_PID + id, .start_ns = start_ns});
    VEC_PUSH(&model.counters, (struct model_counter){id, .kind = COUNTER_RSS});
    VEC_PUSH(&VEC_LAST(&model.counters)->points, (struct model_point){start_ns, FIRST_PID + id});
    model_add_event(&model, (struct model_event){start_ns, 1, .thread = id}, NULL);
    VEC_PUSH(&model.totals.heap_sites, (struct model_heap_site){id, stack, .at_end = {8, 1, 0, 0}});
    VEC_PUSH(&model.totals.call_totals,
             (struct model_call_total){id, stack, .object = model_add_string(&model, "/in"),
                                       .category = CATEGORY_IO, .action = ACTION_READ, .count = 1,
                                       .bytes = 10});
    return VEC_LAST(&model.processes);
}

static void set_up(void)
{
    model_init(&model);
    frame_id frame = model_add_frame(
        &model, (struct model_frame){.function = model_add_string(&model, "serve")});
    stack = model_add_stack(&model, &frame, 1, frame);
    add_process("server", 0);
}

static void tear_down(void)
{
    model_free(&model);
}

static process_id find(process_id old_id)
{
    for (process_id id = 1; id < model.processes.count; id++)
        if (model.processes.items[id].pid == FIRST_PID + (int32_t)old_id)
            return id;
    return 0;
}

static void expect_printed(const char *const *pieces)
{
    struct trace trace = trace_of(&model), text;
    /* The header is the first packet, and ends with the version. */
    ck_assert_int_eq(trace.data[1 + trace.data[1]], model.groups.count ? 2 : 1);
    struct model copy;
    ck_assert(trace_read(trace, PERFETTO_EVERYTHING, &copy, &(struct error){0}) &&
              !copy.run.partial);
    FILE *out = open_memstream(&text.data, &text.size);
    report_write_json(&copy, out);
    product_write(&copy, NULL, RESULT_SUMMARY, out);
    fclose(out);
    for (; *pieces; pieces++)
        ck_assert_msg(strstr(text.data, *pieces), "missing: %s", *pieces);
    model_free(&copy);
    free(text.data);
    free(trace.data);
}

START_TEST(the_processes_that_matter_keep_their_tracks)
{
    for (int i = 0; i < CHILDREN; i++)
        add_process("worker", i + 2 == ORPHAN ? PLAIN : 1);
    struct model_process *processes = model.processes.items;
    processes[LONG].end_ns += 5;
    processes[BUSY].cpu_ns++;
    processes[ORPHAN].cpu_ns++;
    processes[LARGE].peak_rss_bytes = 1;
    processes[KILLED].end = END_SIGNAL;
    processes[FAILED].end_code = 1;
    VEC_PUSH(&model.blocked,
             (struct model_blocked){STUCK, STUCK, .stack = stack, .category = CATEGORY_LOCK});
    VEC_PUSH(&model.blocked,
             (struct model_blocked){PLAIN, .stack = stack, .category = CATEGORY_WAIT});
    model_fold_processes(&model);

    for (process_id id = LONG; id <= ORPHAN; id++)
        ck_assert_int_eq(find(id) != 0, id != PLAIN);
    ck_assert(find(1) == 1 && find(CHILDREN + 1));
    ck_assert_uint_eq(model.processes.items[find(ORPHAN)].parent, 1);
    ck_assert_uint_eq(model.blocked.count, 1);
    ck_assert_uint_eq(model.threads.items[model.blocked.items->thread].process, find(STUCK));
    size_t kept = 1 + KEPT_FOR_EACH_REASON + ORPHAN - LONG;
    ck_assert(model.events.count == kept && model.counters.count == kept);
    VEC_EACH (event, &model.events)
        ck_assert_uint_eq(event->start_ns, model.threads.items[event->thread].start_ns);
    VEC_EACH (counter, &model.counters)
        ck_assert_int_eq(counter->points.items->value, model.processes.items[counter->process].pid);
    ck_assert_uint_eq(model.totals.call_totals.count, kept + 1);
    expect_printed((const char *[]){
        "\"folded_processes\": 11693",
        "{\"name\": \"worker\", \"count\": 12000, \"cpu_ns\": 60002, \"duration_ns\": 120005,",
        "\"reads\": 12001, \"read_bytes\": 120010", "\"leaked_bytes\": 96008",
        "\"kind\": \"deadlock\"", "12,001 allocations, peak 8 B in one process", "12,001 processes",
        "11,693 short processes", NULL});
}
END_TEST

static void add_scanned_workers(void)
{
    for (int i = 0; i < CHILDREN; i++)
        add_process("worker", 1);
    VEC_EACH (process, &model.processes)
        process->scan.outcome = SCAN_DONE;
}

START_TEST(folded_processes_without_a_scan_are_unchecked)
{
    add_scanned_workers();
    model.processes.items[PLAIN].scan.outcome = SCAN_PASSED_OVER;
    model.processes.items[ORPHAN].scan.outcome = SCAN_REFUSED;
    model_fold_processes(&model);
    expect_printed((const char *[]){
        "no findings, but leaks were not checked in worker (folded) and 1 other process: it would",
        "\"pid\": null, \"process\": null, \"program\": \"worker\", \"folded\": 2,", NULL});
}
END_TEST

START_TEST(folded_heaps_that_were_not_parsed_are_unchecked)
{
    add_scanned_workers();
    model.processes.items[PLAIN].scan.unparsed_bytes = 500;
    model_fold_processes(&model);
    expect_printed((const char *[]){
        "no findings, but leaks were not checked in 500 B of the heap of worker (folded): ",
        "\"unchecked\": []", NULL});
}
END_TEST

START_TEST(a_large_build_is_left_alone)
{
    while (model.processes.count <= MAX_UNFOLDED_PROCESSES)
        add_process("cc", 1);
    model_fold_processes(&model);
    ck_assert_uint_eq(model.threads.count, MAX_UNFOLDED_PROCESSES + 1);
    expect_printed((const char *[]){"\"folded_processes\": 0", NULL});
}
END_TEST

START_TEST(the_number_of_groups_has_a_bound)
{
    for (int i = 0; i < CHILDREN; i++) {
        string_id name = model_add_format(&model, "test_%d", i);
        add_process(model_string(&model, name), 1);
    }
    model_fold_processes(&model);
    ck_assert_uint_eq(model.processes.count - model.threads.count, MAX_GROUPS + 1);
    expect_printed(
        (const char *[]){"{\"name\": \"[other]\", \"count\": 10700,", "12,001 processes", NULL});
}
END_TEST

START_TEST(a_group_without_members_only_adds_its_totals)
{
    struct model_call_total shared = model.totals.call_totals.items[0];
    shared.process = model_program_group(&model, 1);
    ck_assert_uint_eq(model_program_group(&model, 1), shared.process);
    TOTALS_ADD(&model.totals, call_totals, &shared);
    expect_printed((const char *[]){"0}\n  ],\n  \"folded_processes\": 0",
                                    "{\"name\": \"server\", \"count\": 1,",
                                    "\"reads\": 2, \"read_bytes\": 20",
                                    "peak 8 B, 8 B live at exit", "; 1 process, 10 ns\n", NULL});
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("fold");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, the_processes_that_matter_keep_their_tracks);
    tcase_add_test(tests, folded_processes_without_a_scan_are_unchecked);
    tcase_add_test(tests, folded_heaps_that_were_not_parsed_are_unchecked);
    tcase_add_test(tests, a_large_build_is_left_alone);
    tcase_add_test(tests, the_number_of_groups_has_a_bound);
    tcase_add_test(tests, a_group_without_members_only_adds_its_totals);
    return run_tests("fold", tests);
}
