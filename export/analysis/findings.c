/* Runs each rule on each process, and ranks what they find. */
#include <math.h>

#include "export/analysis/analysis.h"
#include "export/base/units.h"
#include "symbolize/base/memory.h"

/* Fewer descriptors or mapped bytes than these are never a finding. */
enum { FEW_DESCRIPTORS = 8, FEW_MAPPED_BYTES = 512 * KB };
enum { MINOR_LEAK_BYTES = 64 * KB };
enum { MIN_IDLE_FRACTION = 8 }; /* an eighth of its life */

/* For a process that is in no traced call, as in pause: it is idle if it has used no CPU since. */
static uint64_t last_sign_of_life_ns(const struct subject *subject)
{
    const struct model_process *process = subject->process;
    uint64_t latest_ns = process->heap.peak_ns;
    VEC_EACH (total, &subject->totals)
        raise_to(&latest_ns, (*total)->last_ns);
    bool idle = process->cpu_ns && process->cpu_ns < time_between(process->start_ns, latest_ns) &&
                process->cpu_ns < time_between(latest_ns, process->end_ns);
    return idle ? latest_ns : process->end_ns;
}

/* Time spent idle at the end says nothing about whether memory had levelled off. */
static uint64_t active_end_ns(const struct subject *subject)
{
    if (subject->process->end == END_EXIT || subject->process->end == END_EXEC)
        return subject->process->end_ns;
    if (!subject->blocked.count)
        return last_sign_of_life_ns(subject);
    struct map threads = {0};
    uint64_t latest_ns = subject->process->start_ns;
    VEC_EACH (call, &subject->blocked) {
        map_slot(&threads, (*call)->thread);
        raise_to(&latest_ns, (*call)->start_ns);
    }
    bool idle = threads.count && threads.count >= subject->threads &&
                time_between(latest_ns, subject->process->end_ns) >
                    subject->lifetime_ns / MIN_IDLE_FRACTION;
    map_free(&threads);
    return idle ? latest_ns : subject->process->end_ns;
}

static struct subject *gather_subjects(const struct model *model)
{
    struct subject *subjects = xcalloc(model->processes.count, sizeof *subjects);
    /* NOLINTBEGIN(bugprone-sizeof-expression): the items are pointers. */
    VEC_EACH (site, &model->totals.heap_sites)
        VEC_PUSH(&subjects[site->process].sites, site);
    VEC_EACH (total, &model->totals.call_totals) {
        VEC_PUSH(&subjects[total->process].totals, total);
        if (total->category == CATEGORY_WAIT)
            subjects[total->process].waits += total->count;
    }
    VEC_EACH (descriptor, &model->totals.descriptors)
        VEC_PUSH(&subjects[descriptor->process].descriptors, descriptor);
    VEC_EACH (time, &model->totals.call_times)
        VEC_PUSH(&subjects[time->process].call_times, time);
    VEC_EACH (stall, &model->totals.stalls)
        VEC_PUSH(&subjects[stall->process].stalls, stall);
    VEC_EACH (call, &model->blocked)
        VEC_PUSH(&subjects[model->threads.items[call->thread].process].blocked, call);
    VEC_EACH (site, &model->totals.scan_sites) {
        struct subject *subject = &subjects[site->process];
        VEC_PUSH(&subject->scan_sites, site);
        *map_slot(&subject->scan_places, site->stack) = subject->scan_sites.count;
    }
    /* NOLINTEND(bugprone-sizeof-expression) */
    VEC_EACH (thread, &model->threads)
        subjects[thread->process].threads++;
    VEC_EACH (counter, &model->counters)
        subjects[counter->process].counters[counter->kind] = counter;
    for (process_id id = 0; id < model->processes.count; id++) {
        struct subject *subject = &subjects[id];
        subject->id = id;
        subject->process = &model->processes.items[id];
        subject->lifetime_ns = time_between(subject->process->start_ns, subject->process->end_ns);
        subject->active_end_ns = active_end_ns(subject);
        subjects[subject->process->parent].children++;
    }
    return subjects;
}

static void examine_processes(struct analysis *analysis)
{
    struct subject *subjects = gather_subjects(analysis->model);
    for (process_id id = 0; id < analysis->model->processes.count; id++) {
        struct subject *subject = &subjects[id];
        subject->first_finding = analysis->findings->list.count;
        bool is_judged = subject->lifetime_ns && !subject->process->is_group;
        for (enum finding_kind kind = 0; is_judged && kind < FINDING_KINDS; kind++)
            if (finding_specs[kind].rule->examine_process)
                finding_specs[kind].rule->examine_process(analysis, subject);
        VEC_FREE(&subject->sites);
        VEC_FREE(&subject->totals);
        VEC_FREE(&subject->descriptors);
        VEC_FREE(&subject->blocked);
        VEC_FREE(&subject->call_times);
        VEC_FREE(&subject->stalls);
        VEC_FREE(&subject->scan_sites);
        map_free(&subject->scan_places);
    }
    free(subjects);
}

/* Memory that is kept may yet be of use, so growth that is lost comes before it at any size. */
static void put_lost_growth_first(struct findings *findings)
{
    double most = 0;
    VEC_EACH (finding, &findings->list)
        if (finding->kind == FINDING_GROWTH && finding->reach != REACH_LOST)
            most = fmax(most, finding->severity);
    VEC_EACH (finding, &findings->list)
        if (finding->kind == FINDING_GROWTH && finding->reach == REACH_LOST)
            finding->severity = fmax(finding->severity, nextafter(most, 1));
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    if (a->severity != b->severity)
        return COMPARE(b->severity, a->severity);
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    if (a->kind != FINDING_UNSEEN && a->amount != b->amount)
        return COMPARE(b->amount, a->amount);
    return a->process != b->process ? COMPARE(a->process, b->process)
                                    : strcmp(a->message, b->message);
}

static void finding_free(struct finding *finding)
{
    VEC_EACH (stack, &finding->stacks)
        free(stack->caption);
    VEC_FREE(&finding->stacks);
    free(finding->message);
}

/* Those that were folded may have had the fault too. */
static void name_process(const struct model *model, struct finding *finding, uint32_t others,
                         bool any_folded)
{
    const struct model_process *process = &model->processes.items[finding->process];
    char *message = finding->message, more[80] = "";
    if (others)
        snprintf(more, sizeof more, ", and %s%s other process%s", any_folded ? "at least " : "",
                 COUNT(others), others == 1 ? "" : "es");
    finding->message = xasprintf("%s [%s, pid %d%s]", message, model_process_name(model, process),
                                 process->pid, more);
    free(message);
}

/* A wrapper shows only by its callers. */
static void doubt_if_callers_are_unknown(const struct program *program, struct finding *finding)
{
    const struct model *model = program->model;
    stack_id stack = finding->stacks.count ? finding->stacks.items[0].stack : 0;
    frame_id root = stack_frame(model, stack, model->stacks.items[stack].depth - 1);
    if (strcmp(model_string(model, frame_function(model, root)), INCOMPLETE_MARKER) != 0)
        return;
    uint32_t depth = program_find(program, stack, frame_function(model, finding->frame));
    if (depth == NO_DEPTH || program_next_own(program, stack, depth) == NO_DEPTH)
        finding->message = reconcat(finding->message, finding->message,
                                    "; its callers are unknown, so it may only be a wrapper", NULL);
}

/* Workers that share a fault get one finding: that of the worst. */
static void merge_processes(const struct model *model, struct findings *findings)
{
    struct map rows = {0};
    uint32_t *others = xcalloc(findings->list.count + 1, sizeof *others);
    size_t kept = 0;
    VEC_EACH (finding, &findings->list) {
        bool unseen = finding->kind == FINDING_UNSEEN;
        uint64_t what = unseen ? finding->amount : frame_function(model, finding->frame);
        uint32_t *row =
            map_slot(&rows, what << 9 | (finding->reach == REACH_LOST) << 8 | finding->kind);
        if (*row && (unseen || findings->list.items[*row - 1].process != finding->process)) {
            others[*row - 1]++;
            if (!unseen)
                VEC_PUSH(&findings->others, finding->process);
            finding_free(finding);
            continue;
        }
        findings->list.items[kept++] = *finding;
        *row = *row ? *row : kept;
    }
    findings->list.count = kept;
    bool any_folded = false;
    size_t last_images = 0;
    for (process_id id = 1; id < model->processes.count; id++) {
        any_folded |= model->processes.items[id].members.count > 0;
        last_images += model->processes.items[id].end != END_EXEC;
    }
    for (size_t i = 0; i < kept; i++) {
        struct finding *finding = &findings->list.items[i];
        bool is_obvious =
            last_images <= 1 && model->processes.items[finding->process].end != END_EXEC;
        if (finding->kind != FINDING_UNSEEN && !is_obvious)
            name_process(model, finding, others[i], any_folded);
    }
    free(others);
    map_free(&rows);
}

void findings_build(const struct model *model, const struct suppressions *suppressions,
                    struct findings *findings)
{
    *findings = (struct findings){0};
    struct analysis analysis = {.model = model,
                                .suppressions = suppressions,
                                .findings = findings,
                                .sample_bytes = (double)model->run.sample_interval_bytes};
    program_init(&analysis.program, model);
    path_uses_count(&analysis.paths, model);
    costs_count(&analysis.costs, model);
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        if (finding_specs[kind].rule->examine_run)
            finding_specs[kind].rule->examine_run(&analysis);
    examine_processes(&analysis);
    put_lost_growth_first(findings);
    VEC_SORT(&findings->list, compare_findings);
    VEC_EACH (finding, &findings->list)
        doubt_if_callers_are_unknown(&analysis.program, finding);
    merge_processes(model, findings);
    program_free(&analysis.program);
    path_uses_free(&analysis.paths);
    costs_free(&analysis.costs);
}

void findings_free(struct findings *findings)
{
    VEC_EACH (finding, &findings->list)
        finding_free(finding);
    VEC_FREE(&findings->list);
    VEC_FREE(&findings->others);
}

bool finding_is_minor(const struct model *model, const struct finding *finding)
{
    return finding->kind == FINDING_LEAK && !model->frames.items[finding->frame].line &&
           finding->amount < MINOR_LEAK_BYTES;
}

char **finding_path(const struct model *model, const struct finding *finding)
{
    if (!finding->retained_by)
        return NULL;
    char *lines = concat(model_string(model, finding->retained_by), "\n",
                         model_string(model, frame_function(model, finding->frame)), NULL);
    VEC(char *) names = {0};
    /* A list's links all come from one function. */
    for (char *rest = lines, *name; (name = strsep(&rest, "\n"));)
        if (*name && (names.count < 2 || strcmp(name, *VEC_LAST(&names)) != 0))
            VEC_PUSH(&names, xstrdup(name));
    VEC_PUSH(&names, NULL);
    free(lines);
    return names.items;
}

bool findings_need_counters(const struct model *model)
{
    struct held {
        uint64_t descriptors, mapped_bytes;
    } *held = xcalloc(model->processes.count, sizeof *held);
    bool needed = false;
    VEC_EACH (total, &model->totals.call_totals) {
        struct held *own = &held[total->process];
        if (total->category == CATEGORY_IO)
            own->descriptors += total->live;
        else if (total->category == CATEGORY_MMAP)
            own->mapped_bytes += total->live_peak;
        needed |= own->descriptors >= FEW_DESCRIPTORS || own->mapped_bytes >= FEW_MAPPED_BYTES;
    }
    free(held);
    return needed;
}
