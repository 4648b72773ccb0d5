/* Calls that achieve nothing are counted in batches. Only a streak of them that fills a batch costs
 * more than a count: the thread then asks the kernel whether it has slept, and how long it ran. */
#include "preload/calls/spins.h"

#include <errno.h>
#include <sys/resource.h>

#include "preload/process/usage.h"
#include "preload/thread/rows.h"

enum {
    BATCH_CALLS = 32,
    MAX_BATCH_OBJECTS = BATCH_CALLS / 2,
    MIN_RECORDED_NS = 10000000,
};

static void record(struct thread *thread, const struct spinner *spinner)
{
    struct row_wish wish = {.key = row_key(ROW_SPIN, thread->scope.tag, spinner->stack, 0),
                            .stack = spinner->stack,
                            .kind = ROW_SPIN,
                            .tag = thread->scope.tag,
                            .flags = WISH_IN_PROCESS};
    ref where = rows_own(thread, wish.key);
    where = where ? where : rows_get(thread, &wish);
    struct spin_row *row = where ? recording_at(where) : NULL;
    if (row && spinner->spin.running_ns >= row->spin.running_ns)
        row->spin = spinner->spin;
}

static void add_batch(struct thread *thread, uint64_t end, uint64_t running_ns)
{
    struct spinner *spinner = &thread->spinner;
    const struct spin_batch *batch = &spinner->batch;
    struct spin *spin = &spinner->spin;
    uint64_t start = spinner->batch_start;
    if (start - spin->start > 2 * spin->ticks || spinner->scope != thread->scope.all) {
        *spin = (struct spin){.start = start, .call = batch->call, .error = batch->error};
        spinner->stack = batch->stack;
        spinner->scope = thread->scope.all;
    }
    spin->end = end;
    spin->ticks += counted_since(start, end);
    spin->running_ns += running_ns;
    spin->calls += BATCH_CALLS;
    spin->prompted_calls += batch->is_prompted ? BATCH_CALLS : 0;
    if (spin->running_ns >= MIN_RECORDED_NS)
        record(thread, spinner);
}

static COLD void end_batch(struct thread *thread, uint64_t now)
{
    struct spinner *spinner = &thread->spinner;
    struct rusage usage;
    /* Without I/O being recorded, no poll would seem to have any after it. */
    if (!thread_records(thread, CATEGORY_IO) || SYS(getrusage, RUSAGE_THREAD, &usage) < 0)
        return;
    uint64_t running_ns = usage_cpu_ns(&usage);
    if (spinner->streak > BATCH_CALLS && usage.ru_nvcsw == spinner->sleeps &&
        __builtin_popcountll(spinner->batch.objects) <= MAX_BATCH_OBJECTS)
        add_batch(thread, now, counted_since(spinner->running_ns, running_ns));
    spinner->batch_start = now;
    spinner->running_ns = running_ns;
    spinner->sleeps = usage.ru_nvcsw;
    spinner->batch = (struct spin_batch){0};
}

/* After a refusal, a program logs it and closes what it had opened, so only new input is progress.
 * One whose input has broken off may log that too. */
static ALWAYS_INLINE bool has_made_progress(struct spinner *spinner)
{
    if (spinner->latest == WAS_REFUSED)
        return spinner->succeeded.by_action[ACTION_READ];
    if (spinner->latest == LOST_INPUT)
        spinner->succeeded.by_action[ACTION_WRITE] = false;
    return spinner->succeeded.any != 0;
}

static ALWAYS_INLINE void count(const struct call *call, enum setback setback, bool failed,
                                bool is_prompted, uint64_t object_bit)
{
    struct spinner *spinner = &call->thread->spinner;
    bool starts_afresh = has_made_progress(spinner);
    spinner->succeeded.any = 0;
    spinner->latest = setback;
    if (LIKELY(starts_afresh)) {
        spinner->streak = 0;
        return;
    }
    struct spin_batch *batch = &spinner->batch;
    batch->objects |= object_bit;
    batch->is_prompted |= is_prompted;
    if (failed || !batch->has_failure) { /* a failure says more than the poll before it */
        batch->stack = call->event.stack;
        batch->call = call->event.call;
        batch->error = call->event.error;
        batch->has_failure = failed;
    }
    if (++spinner->streak % BATCH_CALLS == 0)
        end_batch(call->thread, call->event.end);
}

/* Whether the same call on the same descriptor can only fail again. */
static bool is_lasting(int error)
{
    return error == EBADF || error == ENOTCONN || error == ENOTSOCK || error == EINVAL ||
           error == EIO;
}

void spins_note_poll(const struct call *call, bool has_events)
{
    int error = call->event.error;
    enum setback setback = has_events ? GOT_EVENTS : is_lasting(error) ? LOST_INPUT : FOUND_NOTHING;
    count(call, setback, false, has_events || error, 0);
}

/* Whether the system or a peer would not let it have a descriptor or a connection. */
static bool is_refusal(const struct call *call)
{
    int error = call->event.error;
    bool lacks_peer = error == ENOENT && call->event.kind == EVENT_FILE && call->event.fd >= 0;
    return error == EMFILE || error == ENFILE || error == ECONNREFUSED || error == ENETUNREACH ||
           lacks_peer;
}

/* The end of a file or of a reader counts only straight after a poll: a database reads past the
 * one and appends, and a job may go on writing its other files. */
static bool has_lost_input(const struct call *call)
{
    const struct spinner *spinner = &call->thread->spinner;
    if (call->category != CATEGORY_IO)
        return false;
    if (!call->event.error || call->event.error == EPIPE)
        return spinner->latest == GOT_EVENTS && !spinner->succeeded.any;
    return (call->action == ACTION_READ || call->action == ACTION_CREATE) &&
           is_lasting(call->event.error);
}

void spins_note_failure(const struct call *call, uint64_t object)
{
    enum setback setback = is_refusal(call)       ? WAS_REFUSED
                           : has_lost_input(call) ? LOST_INPUT
                                                  : FOUND_NOTHING;
    count(call, setback, true, setback == WAS_REFUSED, 1ull << key_mix(0, object) % 64);
}
