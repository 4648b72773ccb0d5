#include "export/analysis/blame/holders.h"

/* Of a lock that was not yet known to be contended, only the innermost physical frame is known. */
static bool is_whole(const struct model *model, stack_id stack)
{
    uint32_t physical = 0;
    for (uint32_t depth = 0; depth < model->stacks.items[stack].depth && physical < 2; depth++)
        physical += !(model->frames.items[stack_frame(model, stack, depth)].flags & FRAME_INLINED);
    return physical > 1;
}

/* A function that had returned when the holder made a call under the lock is a wrapper. A context
 * from an unlock proves nothing: after a tail call the holder itself is missing from it. */
static void learn_wrappers(const struct program *program,
                           const struct model_call_total *const *totals, size_t count,
                           struct map *wrappers)
{
    struct map call_stacks = {0};
    for (size_t i = 0; i < count; i++)
        if (totals[i]->category != CATEGORY_LOCK)
            *map_slot(&call_stacks, totals[i]->stack) = 1;
    for (size_t i = 0; i < count; i++) {
        stack_id taken = totals[i]->holder_stack, context = totals[i]->holder_context;
        if (!taken || !map_get(&call_stacks, context))
            continue;
        for (uint32_t depth = program_first_own(program, taken);
             depth != NO_DEPTH &&
             program_find(program, context, stack_frame(program->model, taken, depth)) == NO_DEPTH;
             depth = program_next_own(program, taken, depth))
            *map_slot(wrappers, program_function_at(program, taken, depth)) = 1;
    }
    map_free(&call_stacks);
}

/* What the whole stacks have taught, for judging the partial ones. */
struct precedents {
    struct map holders;      /* functions that kept the blame */
    struct map by_call_site; /* the frame that called a lock's user, to the suspect, plus one */
    struct map waiters;      /* functions from which a wait was called directly */
};

static void learn_precedents(const struct blame *blame, struct precedents *precedents,
                             struct map *wrappers)
{
    const struct program *program = blame->program;
    for (uint32_t i = 0; i < blame->suspects.count; i++) {
        const struct suspect *suspect = &blame->suspects.items[i];
        if (suspect->depth == NO_DEPTH)
            continue;
        uint32_t own = program_first_own(program, suspect->stack);
        if (own != suspect->depth)
            *map_slot(wrappers, program_function_at(program, suspect->stack, own)) = 1;
        if (suspect->row)
            *map_slot(&precedents->holders, program_function(program, suspect->frame)) = 1;
        else
            *map_slot(&precedents->waiters, program_function_at(program, suspect->stack, own)) = 1;
        frame_id caller = stack_frame(program->model, suspect->stack, suspect->depth + 1);
        uint32_t *known = map_slot(&precedents->by_call_site, caller);
        if (!*known || suspect->weight > blame->suspects.items[*known - 1].weight)
            *known = i + 1;
    }
}

/* The depth of the innermost own frame that is not a known wrapper, or NO_DEPTH. */
static uint32_t first_outside_wrappers(const struct program *program, stack_id stack,
                                       const struct map *wrappers)
{
    uint32_t depth = program_first_own(program, stack);
    while (depth != NO_DEPTH && map_get(wrappers, program_function_at(program, stack, depth)))
        depth = program_next_own(program, stack, depth);
    return depth;
}

static struct suspect at_depth(const struct program *program, stack_id stack, uint32_t depth)
{
    return (struct suspect){
        .stack = stack, .depth = depth, .frame = stack_frame(program->model, stack, depth)};
}

static struct suspect judge_partial(const struct blame *blame, const struct precedents *precedents,
                                    const struct model_call_total *total)
{
    const struct program *program = blame->program;
    stack_id taken = total->holder_stack, context = total->holder_context;
    uint32_t depth = first_outside_wrappers(program, taken, blame->wrappers);
    if (depth != NO_DEPTH) {
        function_id function = program_function_at(program, taken, depth);
        if (!context || map_get(&precedents->holders, function) ||
            !map_get(&precedents->waiters, function) ||
            program_find(program, context, stack_frame(program->model, taken, depth)) != NO_DEPTH)
            return at_depth(program, taken, depth);
    }
    /* Even after a tail call, the context has the frame that called the holder. */
    for (uint32_t i = 0; i < program->model->stacks.items[context].depth; i++) {
        frame_id frame = stack_frame(program->model, context, i);
        uint32_t known = map_get(&precedents->by_call_site, frame);
        if (known)
            return blame->suspects.items[known - 1];
        if (program->model->frames.items[frame].flags & FRAME_RUNTIME &&
            i > program_first_own(program, context))
            break;
    }
    depth = first_outside_wrappers(program, context, blame->wrappers);
    return depth != NO_DEPTH ? at_depth(program, context, depth)
                             : at_depth(program, taken, program_first_own(program, taken));
}

static void add_whole_stacks(struct blame *blame, const struct model_call_total *total)
{
    /* Waiters have no row. They show who else takes the lock through the same functions. */
    VEC_PUSH(&blame->suspects,
             (struct suspect){.stack = total->stack, .volume = (double)total->count});
    if (is_whole(blame->program->model, total->holder_stack))
        VEC_PUSH(&blame->suspects, (struct suspect){.row = total,
                                                    .stack = total->holder_stack,
                                                    .weight = (double)total->total_ns,
                                                    .volume = (double)total->count});
}

void holders_blame(struct blame *blame, const struct model_call_total *const *totals, size_t count)
{
    struct map wrappers = {0};
    struct precedents precedents = {0};
    learn_wrappers(blame->program, totals, count, &wrappers);
    blame->wrappers = &wrappers;
    for (size_t i = 0; i < count; i++)
        if (totals[i]->category == CATEGORY_LOCK)
            add_whole_stacks(blame, totals[i]);
    blame_assign(blame);
    learn_precedents(blame, &precedents, &wrappers);
    for (size_t i = 0; i < count; i++) {
        if (totals[i]->category != CATEGORY_LOCK ||
            is_whole(blame->program->model, totals[i]->holder_stack))
            continue;
        struct suspect suspect = judge_partial(blame, &precedents, totals[i]);
        suspect.row = totals[i];
        suspect.weight = (double)totals[i]->total_ns;
        VEC_PUSH(&blame->suspects, suspect);
    }
    VEC_KEEP_IF(suspect, &blame->suspects, suspect->row);
    blame->wrappers = NULL;
    map_free(&wrappers);
    map_free(&precedents.holders);
    map_free(&precedents.by_call_site);
    map_free(&precedents.waiters);
}

/* The line of a frame's function from which the stack comes, or 0. */
static uint32_t line_in(const struct program *program, stack_id stack, frame_id function)
{
    frame_id frame = stack_frame(program->model, stack, program_find(program, stack, function));
    return program->model->frames.items[frame].line;
}

struct held_call {
    string_id name;
    uint64_t ns;
};

static int slowest_first(const void *left, const void *right)
{
    const struct held_call *a = left, *b = right;
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->name, b->name);
}

/* The context is the last call made under the lock. Calls from the lines between the lock and that
 * one were made under it too. */
size_t holder_calls(const struct program *program, const struct suspect *holder,
                    const struct model_call_total *const *totals, size_t count,
                    string_id names[MAX_HELD_CALLS])
{
    const struct model_call_total *wait = holder->row;
    uint32_t from = program->model->frames.items[holder->frame].line;
    uint32_t to = line_in(program, wait->holder_context, holder->frame);
    VEC(struct held_call) calls = {0};
    struct map places = {0};
    for (size_t i = 0; i < count && wait->holder_context; i++) {
        uint32_t line = from < to ? line_in(program, totals[i]->stack, holder->frame) : 0;
        if (totals[i]->category != CATEGORY_LOCK &&
            (totals[i]->stack == wait->holder_context || (line > from && line <= to)))
            VEC_AT_KEY(&calls, &places, totals[i]->name, (struct held_call){totals[i]->name, 0})
                ->ns += totals[i]->total_ns;
    }
    VEC_SORT(&calls, slowest_first);
    /* A call matters if it could explain a fiftieth of one thread's waiting. */
    double least_ns = holder->weight / 50 / (wait->threads ? wait->threads : 1);
    size_t found = 0;
    VEC_EACH (call, &calls)
        if (found < MAX_HELD_CALLS && (double)call->ns > least_ns)
            names[found++] = call->name;
    VEC_FREE(&calls);
    map_free(&places);
    return found;
}
