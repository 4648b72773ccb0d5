#include "tests/model/sample_model.h"

#include <math.h>

enum { SERVER = 1, HELPER };
enum { MAIN_THREAD = 1, WORKER_THREAD, HELPER_THREAD, GPU_TRACK };
enum { LOAD = 1, LOAD_FOR_MAIN, STORE, GENERATED }; /* the first two have the same frames */

#define TEXT(text) model_add_string(model, text)
#define MS(count) (SAMPLE_START_NS + (count)*UINT64_C(1000000))

static frame_id add_frame(struct model *model, module_id module, uint64_t offset,
                          const char *function, uint32_t line, uint16_t inline_depth)
{
    return model_add_frame(model,
                           (struct model_frame){offset, module, TEXT(function),
                                                line ? TEXT("/src/server.c") : 0, line,
                                                inline_depth, inline_depth ? FRAME_INLINED : 0, 0});
}

static void add_stacks(struct model *model)
{
    module_id app =
        model_add_module(model, (struct model_module){TEXT("/bin/app"), TEXT("01ef"), false});
    module_id bare = model_add_module(model, (struct model_module){TEXT("libbare.so"), 0, true});
    frame_id in_main = add_frame(model, app, 0x100, "main", 90, 0);
    frame_id parse = add_frame(model, app, 0x200, "parse", 12, 1);
    frame_id load = add_frame(model, app, 0x200, "load", 30, 0);
    frame_id store = add_frame(model, app, 0x300, "store", 55, 0);
    frame_id plugin = add_frame(model, bare, 0x400, "plugin", 7, 0);
    frame_id cut = model_add_frame(
        model, (struct model_frame){.function = TEXT("[truncated]"), .flags = FRAME_MARKER});
    model_add_stack(model, (frame_id[]){parse, load, in_main}, 3, parse);
    model_add_stack(model, (frame_id[]){parse, load, in_main}, 3, in_main);
    model_add_stack(model, (frame_id[]){store, in_main}, 2, store);
    model_add_stack(model, (frame_id[]){plugin, cut}, 2, 0);
}

static void add_processes(struct model *model)
{
    struct model_process server = {
        .pid = 41,
        .timeline_pid = 41,
        .name = TEXT("server"),
        .command_line = TEXT("./server \"a b\""),
        .rank = -1,
        .host = TEXT("box"),
        .start_ns = MS(0),
        .end_ns = SAMPLE_EXEC_NS,
        .end = END_EXEC,
        .traced = true,
        .peak_rss_bytes = 9000,
        .cpu_ns = 777,
        .peak_mapped_bytes = 4096,
        .time = {777, 100, 40, 9500, 70, 3, 5, 200, 30, 20},
        .page_faults = 12,
        .attach = {false, true, 640, 900, 3},
        .scan = {SCAN_DONE, true, 200, 3, 0, 0, 64, 700, 8000, 300, 600, 4096},
        .heap = {5,
                 1500,
                 1000,
                 300,
                 MS(20),
                 4000000,
                 3,
                 {[3] = 2, [SIZE_CLASSES - 1] = 3},
                 true,
                 false,
                 1,
                 6},
    };
    VEC_PUSH(&model->processes, server);
    struct model_process helper = {
        .pid = 41,
        .timeline_pid = 41,
        .parent = SERVER,
        .name = TEXT("helper"),
        .rank = 2,
        .start_ns = SAMPLE_EXEC_NS,
        .end_ns = MS(90),
        .end = END_SIGNAL,
        .end_code = 9,
        .traced = true,
        .heap = {1, 64, 64, 64, MS(90), .unseen = true},
        .scan.outcome = SCAN_KILLED,
    };
    VEC_PUSH(&model->processes, helper);
    VEC_PUSH(&model->threads,
             (struct model_thread){SERVER, 41, TEXT("server"), MS(0), .time = server.time});
    VEC_PUSH(&model->threads, (struct model_thread){SERVER, 42, TEXT("worker"), .start_ns = MS(1)});
    VEC_PUSH(&model->threads,
             (struct model_thread){HELPER, 41, TEXT("helper"), .start_ns = SAMPLE_EXEC_NS});
}

static void add_call(struct model *model, struct model_call_total total, const char *name,
                     const char *object)
{
    total.name = TEXT(name);
    total.object = TEXT(object);
    total.first_ns = MS(2);
    total.last_ns = MS(60);
    total.threads = 1;
    VEC_PUSH(&model->totals.call_totals, total);
}

static void add_totals(struct model *model)
{
    const struct model_heap_site sites[] = {
        {SERVER, LOAD, {600, 2, 0, 0}, {900, 3, 700, 2}, 1, {600, 0, 200}, false, 0, 300},
        {SERVER, LOAD_FOR_MAIN, {400, 1, 0, 0}, {500, 1, 500, 1}, 0, {0}, false, 0, 0},
        {SERVER,
         GENERATED,
         {0, 0, 0, 0},
         {100, 1, 0, 1},
         0,
         {[HISTORY_POINTS - 1] = 100},
         true,
         0,
         0},
        {HELPER, LOAD, {64, 1, 0, 0}, {64, 1, 0, 0}, 0, {0}, false, 0, 0},
    };
    for (size_t i = 0; i < sizeof sites / sizeof *sites; i++)
        VEC_PUSH(&model->totals.heap_sites, sites[i]);
    VEC_PUSH(&model->totals.scan_sites,
             (struct model_scan_site){SERVER, LOAD, 200, 1, 1, 200, 1, 0, 20, 30, 0, 0, 0, false});
    VEC_PUSH(&model->totals.scan_sites,
             (struct model_scan_site){SERVER, GENERATED, .dropped_streams = 2,
                                      .retained_by = TEXT("table\nload"), .estimated = true});
    VEC_PUSH(&model->totals.recent_heaps, (struct model_recent_heap){SERVER, LOAD, {8, -4ull}});
    VEC_PUSH(&model->totals.spins,
             (struct model_spin){SERVER, LOAD, TEXT("read"), 11, MS(3), MS(9), 64, 32, 5000, 4000});
    VEC_PUSH(&model->totals.unreaped,
             (struct model_unreaped){SERVER, LOAD, true, MS(4), MS(60), 1, 8192, 2});

#define CALL(name, object, ...) \
    add_call(model, (struct model_call_total){__VA_ARGS__}, name, object)
#define IO(kind) .category = CATEGORY_IO, .action = kind
    CALL("open", "/in", SERVER, LOAD, IO(ACTION_OPEN), .count = 3, .errors = 1, .live = 1,
         .live_peak = 2);
    CALL("read", "/in", SERVER, LOAD, IO(ACTION_READ), .count = 4, .bytes = 400, .total_ns = 40,
         .scattered = 3, .file_kind = FILE_STORED);
    CALL("sendfile", "/in", HELPER, STORE, IO(ACTION_READ), .count = 1, .bytes = 50);
    CALL("sendfile", "/out", HELPER, STORE, IO(ACTION_WRITE), .count = 1, .bytes = 50);
    CALL("mmap", "/in", SERVER, LOAD, .category = CATEGORY_MMAP, .action = ACTION_MAP, .count = 1,
         .bytes = 4096);
    CALL("pthread_mutex_lock", "store_lock", SERVER, STORE, .holder_stack = LOAD,
         .holder_context = GENERATED, .category = CATEGORY_LOCK, .count = 2, .total_ns = 9000,
         .max_ns = 8000, .variable = {TEXT("store_lock"), 0x4040});
    CALL("pthread_mutex_lock", "store_lock", SERVER, LOAD, .category = CATEGORY_LOCK, .count = 1,
         .total_ns = 500, .max_ns = 500);
    CALL("poll", NULL, SERVER, GENERATED, .category = CATEGORY_WAIT, .traits = TRAIT_TIMED,
         .count = 1, .total_ns = 70);

    const struct model_process *root = &model->processes.items[1];
    VEC_PUSH(&model->segments,
             (struct model_segment){1, LEADS_TO_END, root->start_ns, 1, HELPER_THREAD,
                                    root->start_ns, root->end_ns, SEGMENT_UNEXPLAINED,
                                    model_add_string(model, "read"), 1});
    VEC_PUSH(&model->blocked, (struct model_blocked){HELPER_THREAD,
                                                     WORKER_THREAD,
                                                     TEXT("read"),
                                                     TEXT("/in"),
                                                     LOAD,
                                                     STORE,
                                                     MS(70),
                                                     CATEGORY_IO,
                                                     TRAIT_TIMED,
                                                     HOLDER_LIVES,
                                                     {TEXT("store_lock"), 0x4040}});
    VEC_PUSH(&model->notes,
             (struct model_note){NOTE_UNSEEN, HELPER, TEXT("helper has own malloc")});
    VEC_PUSH(&model->notes, (struct model_note){NOTE_LIMIT, 0, TEXT("the ring wrapped")});
}

static void add_event(struct model *model, thread_id thread, enum category category,
                      const char *name, uint64_t start_ns, int64_t duration_ns, stack_id stack,
                      struct args *args)
{
    model_add_event(
        model,
        (struct model_event){start_ns, duration_ns, thread, TEXT(name), stack, 0, 0, category},
        args);
    args->present = 0;
}

static void add_timeline(struct model *model)
{
    struct args args = {0};
    args_set(&args, ARG_PATH, TEXT("/in"));
    args_set(&args, ARG_FD, (uint64_t)-1);
    args_set(&args, ARG_DATA, 0);
    add_event(model, MAIN_THREAD, CATEGORY_IO, "read", MS(10), 5000000, LOAD, &args);
    add_event(model, MAIN_THREAD, CATEGORY_IO, "fopen", MS(5), 5000000, LOAD_FOR_MAIN, &args);
    add_event(model, MAIN_THREAD, CATEGORY_IO, "open", MS(5), 0, LOAD, &args);
    args_set(&args, ARG_BYTES, 300);
    args_set(&args, ARG_ADDRESS, 0xffff800000001000);
    args_set(&args, ARG_FLOW_OUT, 1);
    add_event(model, MAIN_THREAD, CATEGORY_HEAP, "malloc", MS(20), DURATION_INSTANT, LOAD, &args);
    args_set(&args, ARG_LOCK, TEXT("store_lock"));
    args_set(&args, ARG_HOLDER, 41);
    add_event(model, WORKER_THREAD, CATEGORY_LOCK, "pthread_mutex_lock", MS(8), 22000000, STORE,
              &args);
    args_set(&args, ARG_FLOW_IN, 1);
    add_event(model, WORKER_THREAD, CATEGORY_LOCK, "lock acquired", MS(30) - 1, DURATION_INSTANT, 0,
              &args);
    add_event(model, HELPER_THREAD, CATEGORY_IO, "read", MS(70), DURATION_UNFINISHED, GENERATED,
              &args);
    model_sort_events(model);
    VEC_EACH (site, &model->totals.heap_sites)
        site->allocator = model_add_string(model, "malloc");

    for (process_id process = SERVER; process <= HELPER; process++) {
        struct model_counter counter = {process, TEXT("Heap bytes"), UNIT_BYTES, 0,
                                        {0},     COUNTER_HEAP};
        uint64_t start_ns = model->processes.items[process].start_ns;
        VEC_PUSH(&counter.points, (struct model_point){start_ns, 0.5});
        VEC_PUSH(&counter.points, (struct model_point){start_ns + 20000000, 1000.0 * process});
        VEC_PUSH(&model->counters, counter);
    }
}

void sample_model_build(struct model *model)
{
    model->run = (struct model_run){.start_ns = MS(0),
                                    .end_ns = MS(90),
                                    .realtime_offset_ns = 1700000000000000000,
                                    .monotonic_offset_ns = -400000000,
                                    .settings = TEXT("LIBTRACE_STACK_DEPTH=3\n"),
                                    .lost_events = 11,
                                    .lost_stacks = 2,
                                    .captured_data = true,
                                    .sample_interval_bytes = 4096};
    add_stacks(model);
    add_processes(model);
    add_totals(model);
    add_timeline(model);
}

static void add_capture(struct model *model, struct model_zone zone)
{
    struct model_capture capture = {.tag = TEXT("warm"), .start_ns = MS(4), .end_ns = MS(40)};
    VEC_PUSH(&capture.totals.capture_heaps,
             (struct model_capture_heap){SERVER, {1, 500, 400, .peak_ns = MS(20)}});
    VEC_PUSH(&capture.totals.heap_sites, model->totals.heap_sites.items[1]);
    VEC_PUSH(&capture.totals.call_totals, model->totals.call_totals.items[1]);
    VEC_PUSH(&capture.totals.zones, zone);
    VEC_PUSH(&model->captures, capture);
}

void sample_model_annotate(struct model *model)
{
    struct model_zone zone = {
        SERVER,   TEXT("solve"), TEXT("main"), TEXT("/src/server.c"), 91, 2, 30000000,
        20000000, 21000000,      6000000};
    VEC_PUSH(&model->totals.zones, zone);
    VEC_PUSH(
        &model->totals.shared_calls,
        (struct model_call_total){.process = 1, .stack = 1, .category = CATEGORY_WAIT, .count = 1});
    VEC_PUSH(&model->totals.descriptors,
             (struct model_descriptor){SERVER, LOAD, TEXT("/in"), 3, MS(2), MS(40), 1, 2, 7, true});
    VEC_PUSH(&model->totals.call_times, (struct model_call_time){SERVER, LOAD, TEXT("read"),
                                                                 CATEGORY_IO, true, 4, 40, 30, 10});
    VEC_PUSH(&model->totals.cpu_sites, (struct model_cpu_site){SERVER, STORE, 2, 500});
    VEC_PUSH(&model->totals.stalls,
             (struct model_stall){LOAD, TEXT("read"), 900, 6, SERVER, STORE, TEXT("poll"), MS(10),
                                  MS(15), 1000, 50, 30, 9, 1, 20});
    zone.count = 1;
    add_capture(model, zone);

    struct args args = {0};
    args_set(&args, ARG_INSTANCE, (uint64_t)-3);
    args_set(&args, ARG_FLOPS, 3000000);
    args_set(&args, ARG_FILE, zone.file);
    args_set(&args, ARG_LINE, zone.line);
    args_set(&args, ARG_FUNCTION, zone.function);
    add_event(model, MAIN_THREAD, CATEGORY_USER, "solve", MS(4), 21000000, 0, &args);
    VEC_PUSH(&model->threads, (struct model_thread){HELPER, FIRST_INVENTED_PID + 1, TEXT("GPU"),
                                                    MS(60), .is_track = true});
    args_set(&args, ARG_CATEGORY, TEXT("cuda"));
    add_event(model, GPU_TRACK, CATEGORY_USER, "kernel", MS(0) - 5000, 1001, 0, &args);
    model_sort_events(model);

    struct model_counter counter = {SERVER, TEXT("FLOP/s"), UNIT_NONE, WORKER_THREAD,
                                    {0},    COUNTER_OTHER};
    VEC_PUSH(&counter.points, (struct model_point){MS(2), -1e-300});
    VEC_PUSH(&counter.points, (struct model_point){MS(3), INFINITY});
    VEC_PUSH(&model->counters, counter);
}
