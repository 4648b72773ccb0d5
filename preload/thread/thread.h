/* What the library keeps for each thread, and the guard around its own code. Each tracker sets up
 * its own part of the state, when life/thread_life.c tells it that a thread starts. */
#pragma once

#include <pthread.h>

#include "preload/base/cache.h"
#include "preload/process/tracer.h"
#include "preload/recording/ring.h"
#include "preload/thread/path_state.h"
#include "preload/thread/time_state.h"

enum thread_state {
    THREAD_DETACHED, /* not set up, which is also how a forked child finds its thread */
    THREAD_IDLE,
    THREAD_BUSY,   /* in our own code: only a signal handler can reach a hook */
    THREAD_OPAQUE, /* in other code on our behalf, or not traced: hooks pass through */
};

struct thread {
    /* For the fast paths. While these are zero, hooks take their slow paths. */
    uint64_t small_limit; /* allocations below this size need only be counted */
    uint64_t sample_at;   /* until the slot's small bytes reach this */
    struct slot *slot;
    struct held_locks *held;
    uint64_t plain_limit, plain_row_kind; /* for exact mode's plain path */

    volatile enum thread_state state;
    uint32_t categories; /* those that it records now */
    uint32_t muted;      /* all bits, while the tree or the thread is paused */
    union scope scope;   /* as it last saw it */
    uint32_t pauses;
    bool has_seen_tag;
    int32_t tid;
    uint32_t code_generation;   /* the process's, while a plain walk is all that a stack needs */
    uint32_t cached_generation; /* of `stacks`, which outlasts its thread */
    struct unwind_state *walker;
    struct ring_writer ring;
    ref slot_ref;

    uint64_t lottery;
    _Atomic uint32_t rows_won;

    uint64_t stratum_end, random;
    int64_t reported_heap_bytes, unreported_heap_bytes;
    uint64_t period_ends; /* of the heap's history */
    struct heap_clock {
        uint64_t ticks;
        uint32_t uses, uses_left;
    } heap_clock;
    uintptr_t latest_block;
    uint64_t latest_block_serial;

    uint32_t pending_count;
    uintptr_t pending_frames[MAX_PENDING_CALLS]; /* each pending call's stack pointer */
    uint64_t nested_ticks; /* the time of all the calls that it made inside other calls */
    struct thread *for_handlers;
    stack_t coroutine;    /* of the latest context that it has changed to */
    bool has_room_to_die; /* a signal stack, for the handler of `--leaks all` */

    uint32_t holds; /* of an outermost lock, with a call made under it */
    struct call_under_lock {
        ref stack;
        uint32_t first_hold;
    } calls_under_lock[32];

    void *signal_stack; /* the program's own, which is a root for the scan until the thread ends */
    uintptr_t stopped_at; /* its stack pointer, once it has stopped for good on a signal stack */

    struct open_zones *zones;
    uint32_t zone_depth, depth_at_jump;
    uint64_t jump_time, flops;
    struct recorded_request *request;

    /* From pthread_create to the new thread. */
    union {
        void *(*routine)(void *);
        int (*c11_routine)(void *);
    };
    void *argument; /* a root for the scan until the thread ends, as libc's own copy would be */
    size_t stack_bytes;
    ref started_by; /* its creator's stack, REF_OTHER if that is unknown, or 0 if we did not see it
                     */
    bool is_born_detached;
    uint64_t birth;
    uintptr_t birth_lock; /* the innermost that its creator held, until it has waited for that */

    struct thread *next, *next_retired;
    _Atomic pthread_t handle;
    uint64_t retired_ns;

    struct cache stacks; /* a walk's hash to its stack, and to its own heap row */
    struct cache rows;   /* a key to its own row */
    struct path path;
    struct budget budget;
    struct sampler sampler;
    struct loop loop;
    struct spinner spinner;
    struct polled {
        uint64_t time, count;
    } polled; /* its latest poll whose descriptors were looked at */
    struct seek {
        uint64_t offset;
        uint32_t fd_plus_one;
    } seeks[4]; /* by descriptor: where its next read or write starts, if it was moved there */
    struct script *script; /* once the thread has run a script */
    union {
        char path[RECORDING_PATH_BYTES];
        uint64_t frames[MAX_STACK_DEPTH];
    } scratch;
};

/* The calling thread's state, and never NULL.
 * - One that is IDLE or BUSY has a slot, and belongs to this thread of this process alone.
 * - One that is DETACHED or OPAQUE may be shared, and is never written to. Its fast paths are shut.
 *   But one that an attach has made DETACHED again stays its thread's own.
 * - While it is BUSY, the thread makes no call that the program could notice. */
extern __thread struct thread *current;

/* Any hook may be a thread's first, or the process's. So these two start them, and are the only
 * calls that lead upwards from here, into life/thread_life.c. The second returns whether the
 * process records. */
struct thread *thread_enter_slowly(void);
bool thread_ensure(void);

/* What the comment on `current` promises, for a state that the caller has entered. */
static ALWAYS_INLINE struct thread *thread_checked(struct thread *thread)
{
    tracer_check();
    INVARIANT(thread->state == THREAD_BUSY || (tracer.detour & DETOUR_SHARED_TLS));
    INVARIANT(thread->slot && thread->slot == recording_at(thread->slot_ref));
    INVARIANT(thread->ring.process == tracer.process_ref && thread->tid > 0);
    INVARIANT(thread->pending_count <= MAX_PENDING_CALLS);
    INVARIANT(!thread->held || thread->held == &thread->slot->held);
    return thread;
}

/* Returns the state to record with, until thread_leave, or NULL if the hook must pass through. */
static ALWAYS_INLINE struct thread *thread_enter(void)
{
    struct thread *thread = current;
    if (UNLIKELY(thread->state != THREAD_IDLE || LOAD(&tracer.detour)))
        return thread_enter_slowly();
    thread->state = THREAD_BUSY;
    SIGNAL_FENCE();
    return thread_checked(thread);
}

static ALWAYS_INLINE void thread_leave(struct thread *thread)
{
    INVARIANT(thread->slot);
    SIGNAL_FENCE();
    thread->state = THREAD_IDLE;
}

void thread_change_scope(struct thread *thread);

/* This may empty the thread's caches. */
static ALWAYS_INLINE void thread_follow_scope(struct thread *thread)
{
    if (UNLIKELY(LOAD(&recording.header->scope) != thread->scope.all))
        thread_change_scope(thread);
}

static ALWAYS_INLINE bool thread_records(struct thread *thread, enum category category)
{
    thread_follow_scope(thread);
    return (thread->categories & ~thread->muted) >> category & 1;
}

/* Like thread_enter, but NULL too if the category is not being recorded. */
static ALWAYS_INLINE struct thread *thread_enter_for(enum category category)
{
    struct thread *thread = thread_enter();
    if (UNLIKELY(!thread) || LIKELY(thread_records(thread, category)))
        return thread;
    thread_leave(thread);
    return NULL;
}

/* Gives a new or used state to the thread with this id. */
void thread_bind(struct thread *thread, int32_t tid);

/* Pauses the thread's recording once more, or once less. */
void thread_change_pauses(struct thread *thread, int change);

/* Leaves the calling thread without a state, so that its next hook starts it. */
void thread_detach(void);

/* Makes hooks pass through on this thread until thread_reveal gets the result. */
struct thread *thread_hide(void);
void thread_reveal(struct thread *hidden);
