/* The id of the calling thread's stack. An id is 0 when stacks are off, and REF_OTHER when the
 * recording is full. */
#pragma once

#include "preload/stacks/scripts.h"

/* For a hook that may block. It also puts the program's registers in the hook's frame, where a scan
 * of the running process finds them. */
#define CALLER (__builtin_unwind_init(), QUICK_CALLER)
#define QUICK_CALLER (&UNWIND_CALLER())

#define WALKER_UNATTACHED UINT32_MAX /* in place of a code generation */

/* Set while walks may reach hooks: libunwind locks, maps and reads. */
extern bool stacks_walk_calls_out HIDDEN;

uint64_t stacks_walk_slowly(struct thread *thread, const struct unwind_origin *origin,
                            enum script_moment moment);
struct cache_entry *stacks_add(struct thread *thread, uint64_t hash);

/* The first half of a capture. Other work can hide the cache miss of the second. */
static ALWAYS_INLINE uint64_t stacks_walk(struct thread *thread, const struct unwind_origin *origin,
                                          enum script_moment moment)
{
    if (UNLIKELY(thread->code_generation != LOAD(&tracer.code_generation)))
        return stacks_walk_slowly(thread, origin, moment);
    uint64_t hash = unwind_walk(thread->walker, origin);
    __builtin_prefetch(&thread->stacks.entries[hash & thread->stacks.mask]);
    return hash;
}

/* Returns the thread's entry for its latest walk, whose `first` is the id. */
static ALWAYS_INLINE struct cache_entry *stacks_entry(struct thread *thread, uint64_t hash)
{
    struct cache_entry *entry = cache_find(&thread->stacks, hash);
    return LIKELY(entry) ? entry : stacks_add(thread, hash);
}

static ALWAYS_INLINE ref stacks_capture_at(struct thread *thread,
                                           const struct unwind_origin *origin,
                                           enum script_moment moment)
{
    return stacks_entry(thread, stacks_walk(thread, origin, moment))->first;
}

static ALWAYS_INLINE ref stacks_capture(struct thread *thread, const struct unwind_origin *origin)
{
    return stacks_capture_at(thread, origin, SCRIPT_CALLED);
}

/* For a CPU sample, in a signal handler: the thread may have been at any instruction. */
static inline ref stacks_capture_interrupted(struct thread *thread,
                                             const struct unwind_origin *origin)
{
    return stacks_capture_at(thread, origin, SCRIPT_INTERRUPTED);
}

/* For a new thread, whose stack is not known yet. */
static inline void stacks_start_thread(struct thread *thread)
{
    thread->code_generation = WALKER_UNATTACHED;
}

/* Finds the bounds of the thread's stack, once, and forgets stacks in code that has been unloaded.
 */
void stacks_catch_up(struct thread *thread);

/* The id of a stack with this one return address. */
ref stacks_of_address(struct thread *thread, uintptr_t address);
