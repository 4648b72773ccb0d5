#include "export/attach/visit.h"

#include <errno.h>

#include "export/attach/obstacles.h"
#include "export/attach/safe_point.h"
#include "export/base/numbers.h"
#include "export/proc/clock.h"

_Static_assert(sizeof(struct attach_request) <= BORROWED_DATA_BYTES, "it must fit");

enum outcome { DONE, FAILED, NOT_HERE, NOT_YET };

bool visit_survey(struct visit *visit, pid_t pid, struct error *error)
{
    target_close(&visit->target);
    return obstacles_check(pid, error) && target_open(&visit->target, pid, error) &&
           filters_try(&visit->target, &visit->filters, error);
}

static enum outcome call_entry(struct visit *visit, struct borrowed *borrowed, struct error *error)
{
    struct target *target = &visit->target;
    if (!target->entry && !(visit->library ? library_load(visit->library, borrowed, error)
                                           : fail(error, "it has executed another program")))
        return FAILED;
    target_write(target, borrowed->data, &visit->request, sizeof visit->request);
    long result = (long)BORROWED_CALL(borrowed, target->entry, borrowed->data);
    if (result == -EPROTO)
        fail(error, "another release of libtrace has attached to it before; use that one");
    else if (result < 0)
        fail(error, "it cannot make a recording (%s); look at its limits with prlimit",
             strerror((int)-result));
    return result == -EAGAIN ? NOT_YET : result < 0 ? FAILED : DONE;
}

static enum outcome do_step(struct visit *visit, struct stopped *stopped, struct error *error)
{
    struct borrowed borrowed;
    enum outcome outcome = FAILED;
    if (!borrowed_begin(&borrowed, &visit->target, stopped))
        fail(error, "it cannot map more memory; look at its limits with prlimit");
    else if (visit->request.step != ATTACH_JOIN && !borrowed_lock_loader(&borrowed))
        outcome = NOT_YET;
    else
        outcome = call_entry(visit, &borrowed, error);
    if (borrowed.is_broken) {
        fail(error, stopped->state == THREAD_GONE
                        ? "it has ended"
                        : "a call that we made in it crashed or hung, and was given up; its heap "
                          "may be damaged");
        outcome = FAILED;
    }
    borrowed_end(&borrowed);
    return outcome;
}

/* Since the survey, it may have executed another program, or have entered a sandbox. */
static bool is_unchanged(const struct visit *visit, pid_t tid, struct error *error)
{
    struct thread_status status;
    if (!target_lives(&visit->target) || !status_read(tid, &status))
        return fail(error, "it has ended, or has executed another program");
    return status.filters == visit->filters.count ||
           fail(error, "it has just added a seccomp filter; try again");
}

/* A thread that is ending cannot be stopped either. */
static bool was_denied(pid_t tid, int cause)
{
    struct thread_status status;
    return cause == EPERM && status_read(tid, &status) && status.has_memory && !status.tracer;
}

static enum outcome try_thread(struct visit *visit, pid_t tid, enum disturbance allowed,
                               struct error *error)
{
    struct stopped stopped;
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    int cause = stopped_catch(&stopped, tid, visit->target.memory);
    if (was_denied(tid, cause) && !obstacles_explain_denial(visit->target.pid, error))
        return FAILED;
    if (cause)
        return NOT_HERE;
    bool is_safe =
        (allowed >= DISTURBS_OTHERS || !safe_point_may_wake_others(tid)) &&
        !stopped_in_sequence(&stopped) &&
        (visit->request.step == ATTACH_JOIN || safe_point_holds(&visit->target, &stopped));
    enum outcome outcome = !is_safe                          ? NOT_HERE
                           : is_unchanged(visit, tid, error) ? do_step(visit, &stopped, error)
                                                             : FAILED;
    stopped_release(&stopped);
    raise_to(&visit->longest_pause_ns, clock_ns(CLOCK_MONOTONIC) - start_ns);
    return outcome;
}

static void set_step(struct visit *visit, enum attach_step step)
{
    visit->request.format = ATTACH_FORMAT;
    visit->request.step = step;
    visit->request.fatal_calls = visit->filters.fatal_calls;
}

struct search {
    struct visit *visit;
    struct error *error;
    enum outcome outcome;
};

static enum answer take_thread(pid_t tid, enum disturbance allowed, void *context)
{
    struct search *search = context;
    if (borrowed_loader_is_busy(&search->visit->target))
        return ANSWER_NOT_YET;
    enum outcome outcome = try_thread(search->visit, tid, allowed, search->error);
    if (outcome == NOT_YET)
        return ANSWER_NOT_YET;
    search->outcome = outcome;
    return outcome == NOT_HERE ? ANSWER_NOT_HERE : ANSWER_TAKEN;
}

bool visit_for(struct visit *visit, enum attach_step step, struct error *error)
{
    struct search search = {visit, error, NOT_HERE};
    set_step(visit, step);
    safe_point_offer_threads(&visit->target, take_thread, &search);
    if (search.outcome == NOT_HERE && !target_lives(&visit->target))
        return fail(error, "it has ended, or has executed another program");
    if (search.outcome == NOT_HERE && obstacles_check(visit->target.pid, error))
        fail(error, "no thread came to a safe point: each stayed in malloc, in the loader, in a "
                    "handler, or in a call that a stop would disturb; try again later, or start "
                    "the program with `libtrace run`");
    return search.outcome == DONE;
}

void visit_to_join(struct visit *visit, pid_t tid)
{
    set_step(visit, ATTACH_JOIN);
    if (status_call(tid).number == CALL_RUNS)
        try_thread(visit, tid, DISTURBS_OTHERS, &(struct error){""});
}
