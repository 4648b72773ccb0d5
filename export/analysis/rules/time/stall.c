/* An event loop that stayed away from its poll for far longer than usual. What held it up gets the
 * blame. */
#include "export/analysis/base/analysis.h"
#include "export/analysis/base/service.h"
#include "export/base/units.h"
#include "preload/format/times.h"
#include "symbolize/base/memory.h"

enum {
    MIN_TIMES_USUAL = 20,
    MIN_SHORT_TURNS_PER_LONG = 8, /* with fewer, long turns are its normal life */
    GRAVE_MS = 30000,
    MIN_NO_CORE_PERCENT = 10, /* of the turn, to be worth a mention */
};

static const double MIN_CULPRIT_SHARE = 0.6; /* of what was seen of the turn */

/* One long turn: the rows with its start. */
struct turn {
    const struct model_stall *rows, *end;
    const struct map *call_depths; /* from look_through_wrappers */
    uint64_t marked_ns, marks;
    const struct model_stall *worst; /* of those under the culprit; NULL if too little was seen */
    frame_id frame;
    struct path_part awaited;
};

static bool is_stall(const struct model_stall *stall)
{
    return stall->held_ns >= STALL_NS && stall->held_ns / MIN_TIMES_USUAL >= stall->usual_ns &&
           stall->short_turns / MIN_SHORT_TURNS_PER_LONG >= stall->long_turns;
}

/* What was seen in a function or under it. */
struct presence {
    uint64_t ns, marks;
};

static struct presence presence_of(const struct program *program, const struct turn *turn,
                                   frame_id function)
{
    struct presence presence = {0};
    for (const struct model_stall *row = turn->rows; row < turn->end; row++)
        if (program_find(program, row->stack, function) != NO_DEPTH) {
            presence.ns += row->marked_ns;
            presence.marks |= row->marks;
        }
    return presence;
}

/* If the thread was seen elsewhere in between, the function returned and was called again. */
static bool had_most_in_one_go(const struct turn *turn, uint64_t marks)
{
    int longest = 0;
    for (; marks; marks &= marks << 1)
        longest++;
    return longest >= MIN_CULPRIT_SHARE * __builtin_popcountll(turn->marks);
}

/* Returns, by the stack of each call, the depth of the first frame past the wrappers, plus one. A
 * wrapper's call is slow for one caller and quick for another. */
static struct map look_through_wrappers(const struct program *program,
                                        const struct subject *subject)
{
    struct blame blame = {.program = program};
    VEC_EACH (total, &subject->totals)
        VEC_PUSH(&blame.suspects, (struct suspect){.stack = (*total)->stack,
                                                   .weight = (double)(*total)->max_ns,
                                                   .volume = 1});
    blame_assign(&blame);
    struct map depths = {0};
    VEC_EACH (suspect, &blame.suspects)
        *map_slot(&depths, suspect->stack) = suspect->depth + 1;
    blame_free(&blame);
    return depths;
}

/* The innermost function that most of the turn was spent in or under. */
static frame_id culprit_on(const struct program *program, const struct turn *turn,
                           const struct model_stall *row, bool in_one_go, uint64_t *ns)
{
    uint32_t first = row->call ? map_get(turn->call_depths, row->stack) : 0;
    for (uint32_t depth = first ? first - 1 : program_first_own(program, row->stack);
         depth != NO_DEPTH; depth = program_next_own(program, row->stack, depth)) {
        depth = program_nearest_named(program, row->stack, depth);
        frame_id frame = stack_frame(program->model, row->stack, depth);
        if (in_one_go && program_find(program, row->loop, frame) != NO_DEPTH)
            break;
        struct presence presence = presence_of(program, turn, frame);
        *ns = presence.ns;
        if ((double)*ns >= MIN_CULPRIT_SHARE * (double)turn->marked_ns &&
            (!in_one_go || had_most_in_one_go(turn, presence.marks)))
            return frame;
    }
    return 0;
}

static void blame_innermost(const struct program *program, struct turn *turn, bool in_one_go)
{
    uint64_t least_ns = UINT64_MAX, ns;
    for (const struct model_stall *row = turn->rows; row < turn->end; row++) {
        frame_id frame = row->marked_ns ? culprit_on(program, turn, row, in_one_go, &ns) : 0;
        /* Of the functions that have most of it, the innermost has the least. */
        if (frame &&
            (ns < least_ns || (ns == least_ns && row->marked_ns > turn->worst->marked_ns))) {
            least_ns = ns;
            turn->worst = row;
            turn->frame = frame;
        }
    }
}

/* A helper that is called again and again keeps nobody: its caller does, unless that is the loop.
 */
static void find_culprit(const struct program *program, struct turn *turn)
{
    turn->frame = program->model->stacks.items[turn->rows->loop].caller;
    if (turn->marked_ns < turn->rows->held_ns / 3)
        return;
    blame_innermost(program, turn, false);
    blame_innermost(program, turn, true);
}

static char *describe_activity(const struct model *model, const struct turn *turn)
{
    if (!turn->worst && turn->rows->running_ns > turn->rows->held_ns / 2)
        return xstrdup(model->run.has_samples ? "running, mostly in the kernel"
                                              : "computing; add --cpu to see where");
    if (!turn->worst)
        return xstrdup("in many different calls");
    uint64_t computing_ns = 0;
    const struct model_stall *call = NULL;
    for (const struct model_stall *row = turn->rows; row < turn->end; row++)
        if (!row->call)
            computing_ns += row->marked_ns;
        else if (!call || row->marked_ns > call->marked_ns)
            call = row;
    return !call || computing_ns > turn->marked_ns / 2
               ? xstrdup("computing")
               : concat("in ", model_string(model, call->call), NULL);
}

/* As its clients felt it. */
static char *describe_length(const struct model_stall *stall)
{
    uint64_t ns = time_between(stall->start_ns, stall->end_ns);
    if (stall->runnable_ns < ns / 100 * MIN_NO_CORE_PERCENT)
        return xstrdup(DURATION(ns));
    return xasprintf("%s (%s of it waiting for a core)", DURATION(ns),
                     DURATION(stall->runnable_ns));
}

/* The largest part of the turn, if that was another thread's. */
static struct path_part find_awaited(const struct program *program, const struct model_stall *stall)
{
    struct path path = path_of_stall(program->model, stall->process, stall->start_ns);
    bool has_others = false;
    VEC_EACH (segment, &path)
        has_others |= segment->thread != path.items[path.count - 1].thread;
    if (!has_others)
        return (struct path_part){0};
    struct path_parts parts = path_parts_of(program, path, NULL);
    struct path_part part = parts.list.count ? parts.list.items[0] : (struct path_part){0};
    VEC_FREE(&parts.list);
    return part.ns && part.thread != path.items[path.count - 1].thread ? part
                                                                       : (struct path_part){0};
}

/* Says what that thread was doing, which is then the thing to fix. */
static char *add_awaited(const struct model *model, struct finding *finding, char *activity)
{
    const struct path_part *part = &finding->waited_for;
    const struct model_process *process = &model->processes.items[part->process];
    const struct model_thread *thread = &model->threads.items[part->thread];
    char *who = part->process == finding->process
                    ? xasprintf("thread %d (%s)", thread->tid, model_string(model, thread->name))
                    : xasprintf("%s (pid %d)", model_process_name(model, process), process->pid);
    char *what = path_part_describe(model, part);
    activity = reconcat(activity, activity, "; it waited for ", who, ", which spent ",
                        DURATION(part->ns), " ", what, NULL);
    free(what);
    if (part->stack)
        VEC_PUSH(&finding->stacks, (struct finding_stack){part->stack, xstrdup(who)});
    free(who);
    finding->advice = "Shorten what it waited for, or let the loop go on while it waits.";
    return activity;
}

static void report(struct analysis *analysis, const struct subject *subject,
                   const struct turn *turn, size_t others)
{
    const struct model *model = analysis->model;
    const struct model_stall *stall = turn->rows;
    struct finding finding = {
        .kind = FINDING_STALL,
        .process = subject->id,
        .frame = turn->frame,
        .amount = time_between(stall->start_ns, stall->end_ns),
        .severity = severity_between((double)stall->held_ns / MS, (double)STALL_NS / MS, GRAVE_MS),
        .start_ns = stall->start_ns,
        .end_ns = stall->end_ns,
        .waited_for = turn->awaited};
    if (turn->worst)
        VEC_PUSH(&finding.stacks, (struct finding_stack){turn->worst->stack, NULL});
    VEC_PUSH(&finding.stacks, (struct finding_stack){stall->loop, xstrdup("the loop")});
    char *activity = describe_activity(model, turn), *length = describe_length(stall),
         more[64] = "";
    if (finding.waited_for.ns)
        activity = add_awaited(model, &finding, activity);
    if (others)
        snprintf(more, sizeof more, ", and %s more time%s", COUNT(others), PLURAL(others));
    analysis_add(
        analysis, finding, "%s  %s %s for %s at %.2f s%s (a turn usually takes %s), %s",
        PLACE(model, turn->frame, 0), turn->worst ? "kept the loop from" : "stayed away from",
        model_string(model, stall->poll), length,
        (double)time_between(model->run.start_ns - model->run.skipped_ns, stall->start_ns) / SECOND,
        more, DURATION(stall->usual_ns), activity);
    free(activity);
    free(length);
}

/* For a process without requests. A job polls too: for its own threads, and for its pipes. And a
 * shell is meant to wait for the command that was typed. */
static bool keeps_somebody_waiting(const struct analysis *analysis, const struct subject *subject,
                                   const struct turn *turn)
{
    bool idles = false, turn_waited = false;
    uint64_t typed = 0;
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *total = *row;
        if (total->stack == turn->rows->loop)
            idles |= total->idle_waits >= MIN_IDLE_CALLS;
        else if (total->action == ACTION_READ && total->file_kind == FILE_DEVICE)
            typed += total->count;
        else if (turn->worst && total->stack == turn->worst->stack)
            turn_waited |= total->category == CATEGORY_WAIT;
    }
    if (turn_waited && subject->children && typed >= MIN_IDLE_CALLS)
        return false;
    return idles || subject_is_service(analysis, subject);
}

static int longest_first(const void *left, const void *right)
{
    const struct model_stall *a = left, *b = right;
    int order = COMPARE(b->held_ns, a->held_ns);
    order = order ? order : COMPARE(a->start_ns, b->start_ns);
    return order ? order : COMPARE(a->loop, b->loop);
}

static void find_stalls(struct analysis *analysis, const struct subject *subject)
{
    VEC(struct model_stall) rows = {0};
    VEC_EACH (row, &subject->stalls)
        if (is_stall(*row))
            VEC_PUSH(&rows, **row);
    if (!rows.count)
        return;
    VEC_SORT(&rows, longest_first);
    struct map call_depths = look_through_wrappers(&analysis->program, subject);
    VEC(struct culprit_turns {
        struct turn longest;
        size_t count;
    })
    culprits = {0};
    struct map places = {0};
    /* A part of a run may lack the calls that would show them. */
    bool has_clients = analysis->model->narrowed || subject_takes_requests(analysis, subject);
    for (size_t at = 0; at < rows.count;) {
        struct turn turn = {.rows = &rows.items[at], .call_depths = &call_depths};
        for (; at < rows.count && !longest_first(turn.rows, &rows.items[at]); at++) {
            turn.marked_ns += rows.items[at].marked_ns;
            turn.marks |= rows.items[at].marks;
        }
        turn.end = rows.items + at;
        find_culprit(&analysis->program, &turn);
        if (!has_clients && !keeps_somebody_waiting(analysis, subject, &turn))
            continue;
        turn.awaited = find_awaited(&analysis->program, turn.rows);
        uint64_t cause = hash_mix(
            hash_mix(turn.awaited.program, program_unit(&analysis->program, turn.awaited.frame)),
            program_unit(&analysis->program, turn.frame));
        if (!analysis_ignores(analysis, FINDING_STALL,
                              (turn.worst ? turn.worst : turn.rows)->stack))
            VEC_AT_KEY(&culprits, &places, cause, (struct culprit_turns){turn, 0})->count++;
    }
    VEC_EACH (culprit, &culprits)
        report(analysis, subject, &culprit->longest, culprit->count - 1);
    VEC_FREE(&culprits);
    VEC_FREE(&rows);
    map_free(&places);
    map_free(&call_depths);
}

const struct rule rule_stall = {
    .label = "STALL",
    .unit = "ns",
    .advice = "Move that work to another thread, or do it in steps between turns.",
    .table = SOURCE_CPU,
    .span = "that turn",
    .examine_process = find_stalls,
};
