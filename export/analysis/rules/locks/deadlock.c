/* Threads that wait for each other: a cycle in the graph from each blocked thread to the holders of
 * its lock, to the thread that it joins or whose initializer it awaits, or to the process at the
 * other end of its pipe or its wait for a child. */
#include "export/analysis/rules/locks/hangs.h"
#include "export/analysis/rules/locks/lost_lock.h"
#include "export/analysis/rules/locks/standstill.h"
#include "export/base/units.h"
#include "symbolize/base/memory.h"

/* A snapshot reads the threads one after another, so a younger wait may be over already. */
enum { MIN_SNAPSHOT_WAIT_NS = 2 * MS };

struct graph {
    struct analysis *analysis;
    const struct model_blocked *calls;
    uint32_t *first_call, *next_call; /* by thread and by call; indexes plus one */
    uint32_t *any_call;               /* by thread: its innermost, with a deadline or not */
    uint32_t *position;               /* of a thread on the path, plus one; or DONE */
    bool *in_cycle;                   /* by thread */
    VEC(uint32_t) path;               /* calls, each waiting for the thread of the next */
    struct map wrappers;
};

static const uint32_t DONE = UINT32_MAX;

static bool has_no_deadline(const struct model *model, const struct model_blocked *call)
{
    return !(call->traits & TRAIT_TIMED) && (process_of(model, call->thread)->end != END_RUNNING ||
                                             waited_ns(model, call) >= MIN_SNAPSHOT_WAIT_NS);
}

/* Only another thread of the program can end such a wait. */
static bool awaits_a_signal(const struct model *model, const struct model_blocked *call)
{
    return call->traits & TRAIT_AWAITS_SIGNAL && !call->holder &&
           waited_ns(model, call) >= MIN_STUCK_NS;
}

/* The frame on `stack` of the function that took a lock, or 0 if that has returned. The same frame
 * again is no sign that it has not: a wrapper may be taking the next lock. */
static frame_id find_taker(const struct program *program, stack_id taken, stack_id stack)
{
    const struct model *model = program->model;
    frame_id taker = program_own_frame(program, taken);
    uint32_t first = program_first_own(program, stack);
    for (uint32_t depth = first; taker && depth < model->stacks.items[stack].depth; depth++) {
        frame_id frame = stack_frame(model, stack, depth);
        if (program_function(program, frame) == program_function(program, taker) &&
            (frame != taker || depth != first))
            return frame;
    }
    return 0;
}

/* A function that returned with a lock held is a wrapper, unless it then blocks its own thread. */
static void learn_wrappers(struct graph *graph, const struct model_blocked *call)
{
    const struct program *program = &graph->analysis->program;
    uint32_t holders_call = graph->first_call[call->holder];
    frame_id taker = program_own_frame(program, call->holder_stack);
    if (holders_call && taker && call->holder != call->thread &&
        !find_taker(program, call->holder_stack, graph->calls[holders_call - 1].stack))
        *map_slot(&graph->wrappers, program_function(program, taker)) = 1;
}

/* `held` is the call of the thread that waits for this one. */
static char *describe_wait(const struct model *model, const struct model_blocked *call,
                           const struct model_blocked *held)
{
    const char *object = model_string(model, call->object);
    bool holds = held && held->category == CATEGORY_LOCK;
    if (call->category == CATEGORY_LOCK && holds && held->object == call->object)
        return xasprintf("wants %s, which it %s", object,
                         call == held ? "already holds" : "also holds");
    char *wish = hang_describe_wish(model, call);
    return holds ? reconcat(wish, "holds ", model_string(model, held->object), " and ", wish, NULL)
                 : wish;
}

/* The one to fix is the function that holds the lock, if it is still on the stack. */
static void add_thread(const struct program *program, struct finding *finding,
                       const struct suspect *suspect, const struct model_blocked *held)
{
    const struct model *model = program->model;
    const struct model_blocked *call = suspect->row;
    stack_id taken = held ? held->holder_stack : 0;
    frame_id locked_in = program_own_frame(program, taken);
    frame_id taker = find_taker(program, taken, call->stack),
             frame = taker ? taker : suspect->frame;
    char *wait = describe_wait(model, call, held);
    hang_add_stack(model, finding, call, wait, locked_in);
    finding->frame = finding->frame ? finding->frame : frame;
    if (call == held && locked_in && !taker &&
        program_name_class(program, locked_in) != NAME_LOCK) {
        wait = reconcat(wait, wait, ": ", PLACE(model, locked_in, 0), " locked it earlier", NULL);
        finding->frame = locked_in;
    }
    bool is_deeper = program_function(program, frame) != program_function(program, suspect->frame);
    hang_add_clause(finding, "", PLACE(model, frame, is_deeper ? suspect->frame : 0), wait);
    free(wait);
}

/* The thread that blocked last comes first: it closed the cycle. */
static void report(struct graph *graph, const uint32_t *calls, size_t count, bool is_cycle)
{
    struct analysis *analysis = graph->analysis;
    struct blame blame = {.program = &analysis->program, .wrappers = &graph->wrappers};
    size_t first = count - 1;
    bool ignored = false;
    for (size_t i = 0; i < count; i++) {
        const struct model_blocked *call = &graph->calls[calls[i]];
        VEC_PUSH(&blame.suspects, (struct suspect){.row = call, .stack = call->stack});
        graph->in_cycle[call->thread] |= is_cycle;
        ignored |= analysis_ignores(analysis, FINDING_DEADLOCK, call->stack);
        if (is_cycle && call->start_ns > graph->calls[calls[first]].start_ns)
            first = i;
    }
    blame_assign(&blame);
    thread_id thread = graph->calls[calls[first]].thread;
    struct finding finding = {.kind = FINDING_DEADLOCK,
                              .process = analysis->model->threads.items[thread].process,
                              .amount = count,
                              .severity = is_cycle ? 1 : HANG_SEVERITY};
    if (graph->calls[calls[first]].facts & BLOCKED_ON_PROCESS)
        finding.advice =
            "Read a child's output before waiting for it, and close the ends of a pipe "
            "that a process does not use.";
    for (size_t i = 0; i < count && !ignored; i++) {
        size_t at = (first + i) % count, before = (at + count - 1) % count;
        add_thread(&analysis->program, &finding, &blame.suspects.items[at],
                   is_cycle || at ? &graph->calls[calls[before]] : NULL);
    }
    if (!ignored)
        VEC_PUSH(&analysis->findings->list, finding);
    blame_free(&blame);
}

static void enter(struct graph *graph, thread_id thread)
{
    VEC_PUSH(&graph->path, graph->first_call[thread] - 1);
    graph->position[thread] = graph->path.count;
}

/* Moves the end of the path to its thread's next call, leaving threads that have no more. */
static void advance(struct graph *graph)
{
    while (graph->path.count) {
        uint32_t *call = VEC_LAST(&graph->path);
        if (graph->next_call[*call]) {
            *call = graph->next_call[*call] - 1;
            return;
        }
        graph->position[graph->calls[*call].thread] = DONE;
        graph->path.count--;
    }
}

static void search_from(struct graph *graph, thread_id start)
{
    for (enter(graph, start); graph->path.count;) {
        thread_id holder = graph->calls[*VEC_LAST(&graph->path)].holder;
        uint32_t position = graph->position[holder];
        if (graph->first_call[holder] && !position) {
            enter(graph, holder);
            continue;
        }
        if (position && position != DONE) {
            /* A process that waits for itself is a fault because of the one that waits for it. */
            if (graph->calls[*VEC_LAST(&graph->path)].facts & BLOCKED_ON_PROCESS &&
                position == graph->path.count && position > 1)
                position--;
            report(graph, &graph->path.items[position - 1], graph->path.count - position + 1, true);
            /* One cycle is enough for these threads. */
            for (; graph->path.count; graph->path.count--)
                graph->position[graph->calls[*VEC_LAST(&graph->path)].thread] = DONE;
        }
        advance(graph);
    }
}

/* A lock is as good as lost if its holder has ended, has forgotten it, or waits for a signal while
 * it keeps out those who could send it. Where no fact tells, an ended holder has no stack. */
static bool explain_stuck_waiter(struct graph *graph, uint32_t waiter)
{
    const struct model_blocked *call = &graph->calls[waiter];
    uint32_t holders_call = graph->any_call[call->holder];
    if (call->facts & HOLDER_ENDED ||
        (!holders_call && !call->holder_stack && !(call->facts & HOLDER_LIVES))) {
        lost_lock_report_ended_holder(graph->analysis, call);
        return true;
    }
    if (!holders_call || graph->in_cycle[call->holder])
        return false;
    if (lost_lock_explain_forgotten(graph->analysis, call, &graph->calls[holders_call - 1]))
        return true;
    if (!awaits_a_signal(graph->analysis->model, &graph->calls[holders_call - 1]))
        return false;
    report(graph, (uint32_t[]){waiter, holders_call - 1}, 2, false);
    return true;
}

static void find_stuck_holders(struct graph *graph)
{
    const struct model *model = graph->analysis->model;
    struct map reported = {0};
    for (uint32_t i = 0; i < model->blocked.count; i++) {
        const struct model_blocked *call = &graph->calls[i];
        if (call->category == CATEGORY_LOCK && call->holder && has_no_deadline(model, call) &&
            waited_ns(model, call) >= MIN_STUCK_NS &&
            process_of(model, call->thread)->end != END_EXIT && !map_get(&reported, call->holder))
            *map_slot(&reported, call->holder) = explain_stuck_waiter(graph, i);
    }
    map_free(&reported);
}

static void find_deadlocks(struct analysis *analysis)
{
    const struct model *model = analysis->model;
    struct graph graph = {.analysis = analysis,
                          .calls = model->blocked.items,
                          .first_call = xcalloc(model->threads.count, sizeof(uint32_t)),
                          .next_call = xcalloc(model->blocked.count + 1, sizeof(uint32_t)),
                          .any_call = xcalloc(model->threads.count, sizeof(uint32_t)),
                          .in_cycle = xcalloc(model->threads.count, sizeof(bool)),
                          .position = xcalloc(model->threads.count, sizeof(uint32_t))};
    for (uint32_t i = 0; i < model->blocked.count; i++) {
        const struct model_blocked *call = &graph.calls[i];
        graph.any_call[call->thread] = i + 1;
        if (call->thread && has_no_deadline(model, call)) {
            graph.next_call[i] = graph.first_call[call->thread];
            graph.first_call[call->thread] = i + 1;
        }
    }
    VEC_EACH (call, &model->blocked)
        learn_wrappers(&graph, call);
    for (thread_id thread = 1; thread < model->threads.count; thread++)
        if (graph.first_call[thread] && !graph.position[thread])
            search_from(&graph, thread);
    find_stuck_holders(&graph);
    standstills_find(analysis);
    free(graph.in_cycle);
    free(graph.any_call);
    free(graph.first_call);
    free(graph.next_call);
    free(graph.position);
    VEC_FREE(&graph.path);
    map_free(&graph.wrappers);
}

const struct rule rule_deadlock = {
    .label = "DEADLOCK",
    .unit = "threads",
    .advice = "Take locks in one order, and release them before waiting.",
    .table = SOURCE_LOCKS,
    .shows_stacks = true,
    .examine_run = find_deadlocks,
};
