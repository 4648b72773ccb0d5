#include "preload/life/handler_fork.h"

#include <string.h>

#include "preload/recording/private_copy.h"
#include "preload/stacks/stacks.h"
#include "unwind/signal_return.h"

/* From the linker. */
extern const char __ehdr_start[] HIDDEN, _etext[] HIDDEN;

/* All that tells one process's state from another's. */
struct state {
    char tracer[offsetof(struct tracer, first_count) + sizeof tracer.first_count];
    struct thread *current;
    struct latch_user latch_user;
    uint32_t calls_under_way;
};

struct interruption {
    struct signal_return saved; /* first, so that the one leads to the other */
    struct state parents;
};

static struct state own; /* while the parent's is in use */

static void save(struct state *state)
{
    memcpy(state->tracer, &tracer, sizeof state->tracer);
    state->current = current;
    state->latch_user = latch_user;
    state->calls_under_way = sys_calls_under_way;
}

static void load(const struct state *state)
{
    memcpy(&tracer, state->tracer, sizeof state->tracer);
    thread_reveal(state->current);
    latch_user = state->latch_user;
    sys_calls_under_way = state->calls_under_way;
    recording_writer = tracer.process;
    image.latest_process = tracer.process_ref;
}

static bool uses_parents_state(void)
{
    return tracer.detour & DETOUR_PARENTS_STATE;
}

/* The fast paths close, so that the next hook of any kind settles the matter. */
static void use_parents_state(const struct state *parents)
{
    if (uses_parents_state())
        return;
    save(&own);
    load(parents);
    private_copy_begin(image_paths.recording);
    tracer.detour |= DETOUR_PARENTS_STATE;
    tracer.filter_mask = 0;
    if (current->slot) {
        current->small_limit = current->plain_limit = 0;
        current->held = NULL;
    }
}

static void after_handler(struct signal_return *saved)
{
    use_parents_state(&((struct interruption *)saved)->parents);
    signal_return_resume(saved);
}

static bool is_in_our_code(void)
{
    return current->state != THREAD_IDLE || latch_user.held;
}

/* A handler runs with its own signal blocked, unless it has asked otherwise. */
static bool may_be_in_handler(void)
{
    uint64_t blocked = 0;
    SYS(rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
    return blocked;
}

struct handler_fork handler_fork_begin(const struct unwind_origin *origin)
{
    uintptr_t frame = 0;
    struct thread *thread = thread_enter();
    if (thread) {
        stacks_catch_up(thread);
        frame = unwind_find_signal_frame(thread->walker, origin, (uintptr_t)__ehdr_start,
                                         (uintptr_t)_etext);
        thread_leave(thread);
    }
    struct handler_fork fork = {.signal_frame = frame == UNWIND_ENDED_EARLY ? 0 : frame};
    if (fork.signal_frame || (frame == UNWIND_ENDED_EARLY && may_be_in_handler()) ||
        (tracer.process && !image.clock_forbidden && is_in_our_code())) {
        uint64_t mask = signals_block();
        fork.hidden = thread_hide(); /* from the child's handlers of pthread_atfork */
        private_pause_wiping();
        signals_restore(mask);
    }
    return fork;
}

static bool divert_return(uintptr_t signal_frame)
{
    if (!signal_frame || uses_parents_state())
        return false;
    if (signal_return_is_diverted(signal_frame, after_handler)) /* by an earlier fork */
        return true;
    struct interruption *interruption = private_allocate(sizeof *interruption);
    if (interruption)
        save(&interruption->parents);
    return interruption && signal_return_divert(signal_frame, after_handler, &interruption->saved);
}

bool handler_fork_end(struct handler_fork fork, bool is_child)
{
    if (!fork.hidden)
        return true;
    uint64_t mask = signals_block();
    private_resume_wiping(is_child);
    thread_reveal(fork.hidden);
    bool may_start = !is_child || divert_return(fork.signal_frame);
    if (!may_start)
        use_parents_state(&own);
    signals_restore(mask);
    return may_start;
}

bool handler_fork_settle(void)
{
    if (is_in_our_code())
        return false;
    uint64_t mask = signals_block();
    if (uses_parents_state()) {
        private_copy_end();
        load(&own);
    }
    signals_restore(mask);
    return true;
}
