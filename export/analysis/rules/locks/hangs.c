#include "export/analysis/rules/locks/hangs.h"

#include "export/base/units.h"
#include "symbolize/base/memory.h"

static char *describe_wait_for_process(const struct model *model, const struct model_blocked *call)
{
    const struct model_process *other = process_of(model, call->holder);
    char *who = other == process_of(model, call->thread)
                    ? xstrdup("its own process")
                    : xasprintf("%s (pid %d)", model_process_name(model, other), other->pid);
    if (call->facts & BLOCKED_ON_CHILD)
        return reconcat(who, "waits for ", who, " to exit", NULL);
    return call->facts & BLOCKED_ON_WRITER
               ? reconcat(who, "reads a pipe that ", who, " keeps open for writing", NULL)
               : reconcat(who, "writes to a full pipe that ", who, " does not read", NULL);
}

char *hang_describe_wish(const struct model *model, const struct model_blocked *call)
{
    const char *object = model_string(model, call->object), *name = model_string(model, call->name);
    int32_t holder = model->threads.items[call->holder].tid;
    if (call->category == CATEGORY_LOCK)
        return xasprintf("wants %s", object);
    if (call->facts & BLOCKED_ON_PROCESS)
        return describe_wait_for_process(model, call);
    if (call->holder == call->thread && call->object)
        return xasprintf("waits for %s, which it is initializing itself", object);
    if (call->holder && call->object)
        return xasprintf("waits for thread %d to initialize %s", holder, object);
    if (call->holder)
        return xasprintf("joins thread %d", holder);
    bool is_named = call->category == CATEGORY_WAIT && variable_is_known(call->variable);
    return xasprintf("waits in %s%s%s", name, is_named ? " for " : "", is_named ? object : "");
}

void hang_add_stack(const struct model *model, struct finding *finding,
                    const struct model_blocked *call, const char *does, frame_id locked_in)
{
    const struct model_thread *thread = &model->threads.items[call->thread];
    char *caption =
        xasprintf("thread %d (%s) %s, for %s%s%s", thread->tid, model_string(model, thread->name),
                  does, DURATION(waited_ns(model, call)), locked_in ? "; it locked in " : "",
                  locked_in ? PLACE(model, locked_in, 0) : "");
    VEC_PUSH(&finding->stacks, (struct finding_stack){call->stack, caption});
    raise_to(&finding->start_ns, call->start_ns); /* it is a hang since the last one stopped */
    raise_to(&finding->end_ns, model->processes.items[thread->process].end_ns);
}

void hang_add_clause(struct finding *finding, const char *opening, const char *place,
                     const char *does)
{
    enum { MAX_NAMED_THREADS = 4 };
    char *message = finding->message;
    if (finding->stacks.count <= MAX_NAMED_THREADS)
        finding->message = reconcat(message, message ? message : opening, message ? "; " : "",
                                    place, " ", does, NULL);
    else if (finding->stacks.count == MAX_NAMED_THREADS + 1)
        finding->message = reconcat(message, message, "; and more", NULL);
}
