#include "tests/model/builder.h"

#include <signal.h>

#include "symbolize/base/text.h"

enum { POINTS = 10, FIRST_PID = 100, RSS_BESIDE_HEAP_BYTES = 2 * MB };

struct model model;

static struct findings findings;
static char *summary;

/* What each of the model's heap sites was made from. */
static VEC(struct heap_plan {
    uint64_t block_bytes, passing_blocks;
    uint64_t live_bytes[POINTS];
}) plans;

static void tear_down(void)
{
    findings_free(&findings);
    model_free(&model);
    VEC_FREE(&plans);
    free(summary);
    summary = NULL;
}

static void set_up(void)
{
    model_init(&model);
    model.run = (struct model_run){.end_ns = RUN_NS, .sample_interval_bytes = (uint64_t)32 * KB};
    add_process("app");
}

TCase *builder_tests(const char *name)
{
    TCase *tests = tcase_create(name);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    return tests;
}

void builder_reset(void)
{
    tear_down();
    set_up();
}

string_id text(const char *string)
{
    return model_add_string(&model, string);
}

static frame_id add_frame(char *function)
{
    const char *module = model_string(&model, process()->program), *file = "main.c";
    char *slash = strrchr(function, '/'), *colon = strrchr(function, ':');
    bool has_line = colon && colon[1] >= '0' && colon[1] <= '9';
    struct model_frame frame = {.line = has_line ? strtoul(colon + 1, NULL, 10) : 1};
    if (has_line)
        *colon = '\0';
    if (slash) {
        *slash = '\0';
        *(strstr(function, ".so") ? &module : &file) = function;
        function = slash + 1;
    }
    frame.module = model_add_module(
        &model, (struct model_module){.path = text(module), .is_library = strstr(module, ".so")});
    frame.function = text(function);
    frame.flags = (*function == '?' ? FRAME_UNNAMED : 0) |
                  (starts_with(module, "libc.so") ? FRAME_RUNTIME : 0);
    frame.file = frame.flags ? 0 : text(file);
    frame.line = frame.flags ? 0 : frame.line;
    return model_add_frame(&model, frame);
}

stack_id at(const char *functions)
{
    frame_id frames[16] = {0};
    size_t depth = 0;
    char *copy = xstrdup(functions), *rest = copy;
    for (char *name; depth < ARRAY_SIZE(frames) && (name = strsep(&rest, " "));)
        frames[depth++] = add_frame(name);
    free(copy);
    return model_add_stack(&model, frames, depth, frames[0]);
}

struct model_process *process(void)
{
    return VEC_LAST(&model.processes);
}

static process_id latest_process(void)
{
    return model.processes.count - 1;
}

struct model_process *add_process(const char *program)
{
    struct model_time time = {.running_ns = SECONDS(1), .wait_ns = SECONDS(9)};
    struct model_process added = {.pid = FIRST_PID * (int32_t)model.processes.count,
                                  .name = text(program),
                                  .program = text(program),
                                  .rank = -1,
                                  .end_ns = RUN_NS,
                                  .end = END_EXIT,
                                  .traced = true,
                                  .peak_rss_bytes = RSS_BESIDE_HEAP_BYTES,
                                  .cpu_ns = time.running_ns,
                                  .heap = {.history_step_ns = SECOND, .history_count = POINTS - 1},
                                  .scan.outcome = SCAN_DONE,
                                  .time = time,
                                  .busy_time = time,
                                  .busy_threads = 1,
                                  .work_ns = time.running_ns};
    VEC_PUSH(&model.processes, added);
    add_thread();
    return process();
}

thread_id add_thread(void)
{
    thread_id id = model.threads.count;
    VEC_PUSH(&model.threads, (struct model_thread){.process = latest_process(),
                                                   .tid = process()->pid + (int32_t)id,
                                                   .name = process()->name});
    return id;
}

void kill_process(void)
{
    process()->end = END_SIGNAL;
    process()->end_code = SIGKILL;
    process()->scan.outcome = SCAN_KILLED;
}

/* ---- Memory ---- */

static struct heap_flow flow_until(const struct heap_plan *plan, int last)
{
    uint64_t allocated_bytes = plan->passing_blocks * (last + 1) / POINTS * plan->block_bytes;
    for (int i = 0; i <= last; i++)
        allocated_bytes += time_between(i ? plan->live_bytes[i - 1] : 0, plan->live_bytes[i]);
    uint64_t freed_bytes = allocated_bytes - plan->live_bytes[last];
    return (struct heap_flow){allocated_bytes, allocated_bytes / plan->block_bytes, freed_bytes,
                              freed_bytes / plan->block_bytes};
}

static void sum_up_heap(void)
{
    struct model_heap_site *sites = model.totals.heap_sites.items;
    uint64_t live[POINTS] = {0};
    for (size_t i = 0; i < plans.count; i++)
        for (int point = 0; sites[i].process == latest_process() && point < POINTS; point++)
            live[point] += plans.items[i].live_bytes[point];
    int peak = 0;
    for (int point = 0; point < POINTS; point++)
        peak = live[point] > live[peak] ? point : peak;
    for (size_t i = 0; i < plans.count; i++)
        if (sites[i].process == latest_process())
            sites[i].at_peak = flow_until(&plans.items[i], peak);
    process()->heap.peak_bytes = live[peak];
    process()->heap.peak_ns = SECONDS(peak + 1);
    process()->heap.leaked_bytes = live[POINTS - 1];
    process()->peak_rss_bytes = live[peak] + RSS_BESIDE_HEAP_BYTES;
}

static void add_site(const char *stack, struct heap_plan plan)
{
    struct model_heap_site site = {latest_process(), at(stack),
                                   .at_end = flow_until(&plan, POINTS - 1)};
    memcpy(site.history, plan.live_bytes, (POINTS - 1) * sizeof *site.history);
    process()->heap.allocations += site.at_end.allocations;
    process()->heap.allocated_bytes += site.at_end.allocated_bytes;
    VEC_PUSH(&model.totals.heap_sites, site);
    VEC_PUSH(&plans, plan);
    sum_up_heap();
}

void add_heap(const char *stack, uint64_t block_bytes, uint64_t unit_bytes, const double *live)
{
    struct heap_plan plan = {.block_bytes = block_bytes};
    for (int point = 0; point < POINTS; point++)
        plan.live_bytes[point] = (uint64_t)(live[point] * (double)unit_bytes);
    add_site(stack, plan);
}

void add_passing_blocks(const char *stack, uint64_t block_bytes, uint64_t count)
{
    add_site(stack, (struct heap_plan){.block_bytes = block_bytes, .passing_blocks = count});
}

struct model_scan_site *add_loss(const char *stack, uint64_t bytes, uint64_t blocks)
{
    struct model_scan_site site = {
        latest_process(),     at(stack), bytes, blocks, .structures = blocks, .lost_bytes = bytes,
        .lost_blocks = blocks};
    process()->scan.unreachable_bytes += bytes;
    VEC_PUSH(&model.totals.scan_sites, site);
    return VEC_LAST(&model.totals.scan_sites);
}

void add_counter(enum counter_kind kind, uint64_t unit, const double *values)
{
    struct model_counter counter = {.process = latest_process(), .kind = kind};
    for (int point = 0; point < POINTS; point++)
        VEC_PUSH(&counter.points,
                 (struct model_point){SECONDS(point + 0.5), values[point] * (double)unit});
    VEC_PUSH(&model.counters, counter);
}

/* ---- Calls ---- */

struct model_call_total *add_calls(const char *name, const char *stack, const char *object,
                                   struct model_call_total total)
{
    total.process = latest_process();
    total.name = text(name);
    total.stack = at(stack);
    total.object = text(object);
    total.threads = total.threads ? total.threads : 1;
    total.last_ns = total.last_ns ? total.last_ns : RUN_NS;
    total.max_ns = total.max_ns || !total.count ? total.max_ns : total.total_ns / total.count;
    VEC_PUSH(&model.totals.call_totals, total);
    return VEC_LAST(&model.totals.call_totals);
}

void split_time(const struct model_call_total *total, uint64_t running_ns, uint64_t blocked_ns)
{
    VEC_PUSH(&model.totals.call_times,
             (struct model_call_time){total->process, total->stack, total->name, total->category,
                                      true, total->count, total->total_ns, blocked_ns, running_ns});
}

void serve(void)
{
    WAITS("poll", "serve main", .count = 100, .idle_waits = 100, .total_ns = SECONDS(9));
}

/* ---- What the rules make of it ---- */

const char *verdict(void)
{
    findings_free(&findings);
    findings_build(&model, NULL, &findings);
    free(summary);
    summary = xstrdup("");
    VEC_EACH (item, &findings.list)
        summary = reconcat(summary, summary, *summary ? "; " : "", finding_kind_names[item->kind],
                           item->frame ? " " : "", frame_name(&model, item->frame), NULL);
    return summary;
}

const struct finding *finding(size_t place)
{
    ck_assert_uint_lt(place, findings.list.count);
    return &findings.list.items[place];
}
