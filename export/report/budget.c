#include "export/report/budget.h"

#include <math.h>

#include "export/base/numbers.h"
#include "export/model/path.h"
#include "export/report/covered.h"
#include "export/report/page_faults.h"
#include "export/report/run_sums.h"
#include "symbolize/base/memory.h"

enum { LINE_PARTS = 3, MIN_LINE_PERCENT = 5, LARGE_PERCENT = 25 };
enum { MIN_WORTH_SAMPLING_NS = 20000000 };

/* Many short runs of one program count as one long one, but not the process that oversees them. */
static void mark_critical(const struct model *model, int32_t pid, struct worker *workers)
{
    struct path path = path_to_end(model, pid);
    if (!path_matters(model, path))
        return;
    uint64_t *program_ns = xcalloc(model->strings.count, sizeof *program_ns); /* by name */
    uint64_t *process_ns = xcalloc(model->processes.count, sizeof *process_ns);
    VEC_EACH (segment, &path) {
        uint64_t ns = segment_sleep_ns(segment);
        program_ns[model_program_name(&model->processes.items[segment->process])] += ns;
        process_ns[segment->process] += ns;
    }
    uint64_t least_ns = path_length_ns(path) / 100 * MIN_CRITICAL_PERCENT;
    VEC_EACH (segment, &path) {
        process_id id = segment->process;
        workers[id].is_critical =
            process_ns[id] >= least_ns ||
            (process_ns[id] >= workers[id].life_ns / 4 &&
             program_ns[model_program_name(&model->processes.items[id])] >= least_ns);
    }
    free(program_ns);
    free(process_ns);
}

/* Notes the two programs whose busy threads had the most time, if the run has several. */
static void name_programs(struct budget *budget, int32_t pid, const struct worker *workers)
{
    const struct model *model = budget->model;
    uint64_t *program_ns = xcalloc(model->strings.count, sizeof *program_ns);
    bool has_several = false;
    for (process_id id = 1; id < model->processes.count; id++) {
        string_id name = model_program_name(&model->processes.items[id]);
        has_several |= name != model_program_name(&model->processes.items[1]);
        program_ns[name] += workers[id].is_busy ? workers[id].life_ns : 0;
    }
    string_id *named = budget->programs;
    program_ns[0] = 0;
    for (string_id name = 1; has_several && !pid && name < model->strings.count; name++) {
        budget->program_count += program_ns[name] > 0;
        if (program_ns[name] > program_ns[named[0]]) {
            named[1] = named[0];
            named[0] = name;
        } else if (program_ns[name] > program_ns[named[1]]) {
            named[1] = name;
        }
    }
    free(program_ns);
}

/* Returns which processes are busy, and sums the time of their busy threads. */
static struct worker *pick_processes(struct budget *budget, int32_t pid, struct model_time *time)
{
    const struct model *model = budget->model;
    struct worker *workers = xcalloc(model->processes.count, sizeof *workers);
    for (process_id id = 1; id < model->processes.count; id++) {
        const struct model_process *process = &model->processes.items[id];
        if (!report_covers(model, pid, id))
            continue;
        workers[id].work_ns = process->work_ns;
        workers[id].life_ns = time_whole_ns(&process->busy_time);
        workers[id].runnable_ns = process->busy_time.runnable_ns;
        workers[process->parent].has_children = true;
    }
    mark_critical(model, pid, workers);
    workers_pick_busy(workers, model->processes.count, budget->duration_ns);
    name_programs(budget, pid, workers);
    for (process_id id = 1; id < model->processes.count; id++) {
        const struct model_process *process = &model->processes.items[id];
        /* A group also has some of the calls of processes that are not folded into it. */
        workers[id].is_busy |= process->is_group && !pid && !process->members.count;
        if (workers[id].is_busy) {
            time_add(time, &process->busy_time);
            const struct model_process *parent = &model->processes.items[process->parent];
            bool goes_on = workers[process->parent].is_busy && parent->end == END_EXEC &&
                           parent->pid == process->pid; /* an exec keeps its thread */
            budget->threads += process->busy_threads - (goes_on && process->busy_threads);
        }
    }
    return workers;
}

static bool sleeps_in(struct path path, string_id call)
{
    VEC_EACH (segment, &path)
        if (segment->call == call && segment_sleep_ns(segment))
            return true;
    return false;
}

/* Returns the calls' sums. */
static struct model_call_time add_calls(struct budget *budget, const struct program *program,
                                        struct path path, const struct worker *workers)
{
    struct model_call_time all = {0};
    struct blame blame = {.program = program, .scatter = true};
    VEC_EACH (row, &budget->model->totals.call_times)
        if (row->is_busy && workers[row->process].is_busy) {
            VEC_PUSH(&blame.suspects, (struct suspect){row, row->stack, row->name, .weight = 0});
            row_add(call_time_fields, &all, row);
        }
    blame_assign(&blame);
    VEC_EACH (suspect, &blame.suspects) {
        const struct model_call_time *row = suspect->row;
        suspect->weight = (double)row->blocked_ns + (double)row->running_ns;
    }
    blame_group(&blame, BY_LINE);
    VEC_EACH (culprit, &blame.culprits) {
        const struct suspect *worst = culprit->worst;
        struct part part = {PART_CALLS,
                            .site = {worst->frame, worst->via, worst->stack, .call = worst->call}};
        const struct model_call_time *heaviest = worst->row;
        part.program = model_program_name(&budget->model->processes.items[heaviest->process]);
        part.is_idle =
            workers[heaviest->process].is_critical && heaviest->category == CATEGORY_WAIT &&
            heaviest->blocked_ns > heaviest->running_ns && !sleeps_in(path, heaviest->name);
        for (EACH_SUSPECT(suspect, &blame, culprit)) {
            const struct model_call_time *row = suspect->row;
            part.ns += row->blocked_ns + row->running_ns;
            part.site.sums.calls += row->count;
        }
        VEC_PUSH(&budget->parts, part);
    }
    blame_free(&blame);
    return all;
}

static struct site hottest_function(const struct program *program)
{
    struct sites sites = sites_build(program, NULL, SOURCE_CPU, BY_FUNCTION);
    struct amount time = {.offset = offsetof(struct amounts, time_ns)};
    struct site site = sites_rank(&sites, &time, 1) ? sites.list.items[0] : (struct site){0};
    VEC_FREE(&sites.list);
    return site;
}

static struct part kernel_part(const struct program *program, const struct worker *workers,
                               uint64_t ns)
{
    struct part part = {PART_KERNEL, .ns = ns};
    for (process_id id = 1; id < program->model->processes.count; id++)
        if (workers[id].is_busy)
            part.page_faults += program->model->processes.items[id].page_faults;
    part.site = page_faults_site(program, workers, part.page_faults, ns);
    return part;
}

static int largest_first(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->site.frame, b->site.frame);
}

static uint64_t take_out_loading(struct model_time *time)
{
    lower_to(&time->loading_ns, time->running_ns);
    time->running_ns -= time->loading_ns;
    return time->loading_ns;
}

/* Takes what fell into pauses out of `time`, and returns how much that is. The kernel's part, and
 * the waits for a core, are taken to be spread as the running is. */
static uint64_t take_out_pauses(struct model_time *time, uint64_t in_calls_ns)
{
    uint64_t before_ns = time_whole_ns(time), running_ns = time->paused_running_ns;
    lower_to(&running_ns, time_between(in_calls_ns, time->running_ns));
    double share = running_ns ? (double)running_ns / (double)time->running_ns : 0;
    time->running_ns -= running_ns;
    time->runnable_ns -= (uint64_t)(share * (double)time->runnable_ns);
    time->system_ns -= (uint64_t)(share * (double)time->system_ns);
    time->paused_ns = 0;
    return before_ns - time_whole_ns(time);
}

static uint64_t unsampled_ns(const struct model *model, struct model_time time)
{
    take_out_loading(&time);
    take_out_pauses(&time, 0);
    uint64_t ns = model->run.has_samples ? time_between(time.system_ns, time.running_ns) : 0;
    VEC_EACH (site, &model->totals.cpu_sites)
        ns = time_between(site->time_ns, ns);
    return model->narrowed ? 0 : ns;
}

struct budget budget_of(const struct program *program, int32_t pid)
{
    struct model_process all = run_sums_of(program->model, pid).all;
    struct budget budget = {.model = program->model,
                            .duration_ns = time_between(all.start_ns, all.end_ns),
                            .unsampled_ns = unsampled_ns(program->model, all.time)};
    struct model_time time = {0};
    struct worker *workers = pick_processes(&budget, pid, &time);
    if (time_whole_ns(&time)) {
        struct model_call_time calls =
            add_calls(&budget, program, path_to_end(program->model, pid), workers);
        VEC_PUSH(&budget.parts, (struct part){PART_LOADING, .ns = take_out_loading(&time)});
        budget.paused_ns = take_out_pauses(&time, calls.running_ns);
        VEC_PUSH(&budget.parts, (struct part){PART_PAUSED, .ns = budget.paused_ns});
        uint64_t outside_ns = time_between(calls.running_ns, time.running_ns);
        uint64_t kernel_ns = time_between(calls.running_ns, time.system_ns);
        uint64_t blocked_ns = time.io_ns + time.lock_ns + time.wait_ns + time.other_ns;
        VEC_PUSH(&budget.parts, (struct part){PART_COMPUTING, time_between(kernel_ns, outside_ns),
                                              .site = hottest_function(program)});
        VEC_PUSH(&budget.parts, kernel_part(program, workers, kernel_ns));
        VEC_PUSH(&budget.parts, (struct part){PART_NO_CORE, .ns = time.runnable_ns});
        VEC_PUSH(&budget.parts,
                 (struct part){PART_ELSEWHERE, .ns = time_between(calls.blocked_ns, blocked_ns)});
    }
    VEC_KEEP_IF(part, &budget.parts, part->ns);
    VEC_SORT(&budget.parts, largest_first);
    VEC_EACH (part, &budget.parts)
        budget.whole_ns += part->ns;
    free(workers);
    return budget;
}

static char *describe_computing(const struct budget *budget, const struct part *part)
{
    uint64_t hottest_ns = part->site.sums.time_ns;
    lower_to(&hottest_ns, part->ns);
    if (!hottest_ns)
        return xstrdup("computing");
    return xasprintf("computing (%s in %s)", SHARE(budget_percent(budget, hottest_ns)),
                     site_place(budget->model, &part->site, 0).text);
}

char *budget_describe(const struct budget *budget, const struct part *part)
{
    const struct model *model = budget->model;
    const struct site *site = &part->site;
    switch (part->kind) {
    case PART_CALLS:
        return xasprintf("in %s %s call%s from %s%s%s", COUNT(site->sums.calls),
                         model_string(model, site->call), PLURAL(site->sums.calls),
                         PLACE(model, site->frame, 0), budget->program_count > 1 ? " in " : "",
                         model_string(model, budget->program_count > 1 ? part->program : 0));
    case PART_COMPUTING:
        return describe_computing(budget, part);
    case PART_KERNEL:
        return site->frame ? xasprintf("in the kernel (%s page faults, in fresh memory from %s)",
                                       COUNT(part->page_faults), PLACE(model, site->frame, 0))
                           : xstrdup("in the kernel (page faults and untraced calls)");
    case PART_LOADING:
        return xstrdup("loading programs and libraries");
    case PART_NO_CORE:
        return xstrdup("waiting for a core");
    case PART_PAUSED:
        return xstrdup("while recording was paused");
    default:
        return xstrdup("blocked outside traced calls");
    }
}

/* Waiting for a core is the machine's doing, so it makes no other part less worth telling. */
static bool reaches_percent(const struct budget *budget, const struct part *part, unsigned percent)
{
    uint64_t whole_ns = 0;
    VEC_EACH (other, &budget->parts)
        if (other == part || (other->kind != PART_NO_CORE && other->kind != PART_PAUSED))
            whole_ns += other->ns;
    return part->ns >= whole_ns / 100 * percent;
}

/* The part that is computing, if samples would tell much. */
static const struct part *part_worth_sampling(const struct budget *budget)
{
    const struct part *computing = NULL, *largest = NULL;
    VEC_EACH (part, &budget->parts)
        if (part->kind != PART_NO_CORE && part->kind != PART_PAUSED) {
            largest = largest ? largest : part;
            computing = part->kind == PART_COMPUTING ? part : computing;
        }
    if (!computing || budget->model->run.has_samples || computing->ns < MIN_WORTH_SAMPLING_NS)
        return NULL;
    return computing == largest || reaches_percent(budget, computing, LARGE_PERCENT) ? computing
                                                                                     : NULL;
}

/* Such as "time: 2.5 s, 4 busy threads of xz". */
static char *start_line(const struct budget *budget)
{
    char *line = concat("time: ", DURATION(budget->duration_ns), NULL);
    if (budget->threads > 1)
        line = reconcat(line, line, ", ", COUNT(budget->threads), " busy threads", NULL);
    const char *first = model_string(budget->model, budget->programs[0]);
    const char *second = model_string(budget->model, budget->programs[1]);
    if (budget->program_count > 2)
        line = reconcat(line, line, " of ", first, ", ", second, " and others", NULL);
    else if (budget->program_count)
        line = reconcat(line, line, " of ", first, *second ? " and " : "", second, NULL);
    if (budget->paused_ns == budget->whole_ns)
        return reconcat(line, line, ", all of it paused", NULL);
    double percent = 100 * (double)budget->paused_ns / (double)budget->whole_ns;
    return percent < 1
               ? line
               : reconcat(line, line, ", ", SHARE(fmin(percent, 99)), " paused; of the rest", NULL);
}

char *budget_line(const struct budget *budget)
{
    if (!budget->parts.count)
        return NULL;
    char *line = start_line(budget);
    const struct part *to_sample = part_worth_sampling(budget);
    size_t shown = 0;
    VEC_EACH (part, &budget->parts) {
        double percent = budget_percent(budget, part->ns);
        bool fits =
            !shown || (shown < LINE_PARTS && reaches_percent(budget, part, MIN_LINE_PERCENT));
        if (part->kind == PART_PAUSED || part->is_idle || (!fits && part != to_sample))
            continue;
        char *what = budget_describe(budget, part);
        line = reconcat(line, line, shown++ ? ", " : ": ", SHARE(percent), " ", what, NULL);
        free(what);
    }
    return to_sample ? reconcat(line, line, "; add --cpu to see where", NULL) : line;
}
