/* Runs each rule on each process, and ranks what they find. */
#include "export/analysis/findings.h"

#include <math.h>

#include "export/analysis/base/analysis.h"
#include "export/analysis/rules/memory/memory.h"
#include "export/base/units.h"
#include "symbolize/base/memory.h"

/* Fewer mapped bytes than these are never a finding. */
enum { FEW_MAPPED_BYTES = 512 * KB };
enum { MINOR_LEAK_BYTES = 64 * KB };

#define DECLARE(id, name, rule_) extern const struct rule rule_;
FINDINGS(DECLARE)

#define ADDRESS(id, name, rule) &rule,
const struct rule *const finding_rules[FINDING_KINDS] = {FINDINGS(ADDRESS)};

static void examine_processes(struct analysis *analysis)
{
    struct subject *subjects = subjects_gather(analysis->model);
    for (process_id id = 0; id < analysis->model->processes.count; id++) {
        struct subject *subject = &subjects[id];
        subject->first_finding = analysis->findings->list.count;
        bool is_judged = subject->lifetime_ns && !subject->process->is_group;
        for (enum finding_kind kind = 0; is_judged && kind < FINDING_KINDS; kind++)
            if (finding_rules[kind]->examine_process)
                finding_rules[kind]->examine_process(analysis, subject);
        subject_free(subject);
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
    if (!finding_rule(a)->is_caveat && a->amount != b->amount)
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
    if (!model_stack_is_incomplete(model, stack))
        return;
    uint32_t depth = program_find(program, stack, finding->frame);
    if (depth == NO_DEPTH || program_next_own(program, stack, depth) == NO_DEPTH)
        finding->message = reconcat(finding->message, finding->message,
                                    "; its callers are unknown, so it may only be a wrapper", NULL);
}

/* A frame without a module or a file does not tell one program's code from another's. */
static uint64_t fault_key(const struct program *program, const struct finding *finding)
{
    const struct model *model = program->model;
    const struct model_frame *frame = &model->frames.items[finding->frame];
    const struct model_process *process = &model->processes.items[finding->process];
    if (finding_rule(finding)->is_caveat)
        return hash_mix(finding->kind, finding->amount);
    uint64_t place = hash_mix(program_unit(program, finding->frame),
                              frame->module || frame->file ? 0 : model_program_name(process));
    return hash_mix(place, finding->kind << 1 | (finding->reach == REACH_LOST));
}

/* Says where each finding happened, unless there is only one process that it could be. */
static void name_processes(const struct model *model, struct findings *findings,
                           const uint32_t *others)
{
    bool any_folded = false;
    size_t last_images = 0;
    for (process_id id = 1; id < model->processes.count; id++) {
        any_folded |= model->processes.items[id].members.count > 0;
        last_images += model->processes.items[id].end != END_EXEC;
    }
    VEC_EACH (finding, &findings->list) {
        bool is_obvious =
            last_images <= 1 && model->processes.items[finding->process].end != END_EXEC;
        if (!finding_rule(finding)->is_caveat && !is_obvious)
            name_process(model, finding, others[finding - findings->list.items], any_folded);
    }
}

/* Workers that share a fault get one finding: that of the worst. */
static void merge_processes(const struct program *program, struct findings *findings)
{
    struct map rows = {0}, counted = {0};
    uint32_t *others = xcalloc(findings->list.count + 1, sizeof *others);
    size_t kept = 0;
    VEC_EACH (finding, &findings->list) {
        bool is_caveat = finding_rule(finding)->is_caveat;
        uint32_t *row = map_slot(&rows, fault_key(program, finding));
        if (!*row || (!is_caveat && findings->list.items[*row - 1].process == finding->process)) {
            findings->list.items[kept++] = *finding;
            *row = *row ? *row : kept;
            continue;
        }
        if (!is_caveat && !(*map_slot(&counted, (uint64_t)*row << 32 | finding->process))++) {
            others[*row - 1]++;
            VEC_PUSH(&findings->others, finding->process);
        }
        finding_free(finding);
    }
    findings->list.count = kept;
    name_processes(program->model, findings, others);
    free(others);
    map_free(&rows);
    map_free(&counted);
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
    file_uses_count(&analysis.files, model);
    costs_count(&analysis.costs, model);
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        if (finding_rules[kind]->examine_run)
            finding_rules[kind]->examine_run(&analysis);
    examine_processes(&analysis);
    put_lost_growth_first(findings);
    VEC_SORT(&findings->list, compare_findings);
    VEC_EACH (finding, &findings->list)
        doubt_if_callers_are_unknown(&analysis.program, finding);
    merge_processes(&analysis.program, findings);
    program_free(&analysis.program);
    file_uses_free(&analysis.files);
    costs_free(&analysis.costs);
}

void findings_free(struct findings *findings)
{
    VEC_EACH (finding, &findings->list)
        finding_free(finding);
    VEC_FREE(&findings->list);
    VEC_FREE(&findings->others);
}

unsigned finding_tables(const struct finding *finding)
{
    const struct rule *rule = finding_rule(finding);
    if (rule->is_caveat || finding->amount < rule->min_amount_for_table)
        return 0;
    return 1u << rule->table | (finding->reach == REACH_LOST ? 1u << rule_leak.table : 0);
}

bool finding_is_minor(const struct model *model, const struct finding *finding)
{
    return finding->kind == FINDING_LEAK && finding->frame &&
           !model->frames.items[finding->frame].line && finding->amount < MINOR_LEAK_BYTES;
}

char **finding_path(const struct model *model, const struct finding *finding)
{
    if (!finding->retained_by)
        return NULL;
    char *lines = concat(model_string(model, finding->retained_by), "\n",
                         frame_name(model, finding->frame), NULL);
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
    VEC_EACH (process, &model->processes)
        needed |= has_ended_below_its_peak(process);
    VEC_EACH (total, &model->totals.call_totals) {
        struct held *own = &held[total->process];
        if (total->category == CATEGORY_IO)
            own->descriptors += total->live;
        else if (total->category == CATEGORY_MMAP)
            own->mapped_bytes += total->live_peak;
        needed |= own->descriptors >= MIN_PILE || own->mapped_bytes >= FEW_MAPPED_BYTES;
    }
    free(held);
    return needed;
}
