#include "preload/track/stacks.h"

#include <errno.h>

#include "preload/track/modules.h"

enum { NO_STACK_KEY = 1 };

bool stacks_walk_calls_out;

static const struct stack_store store = {recording_allocate, recording_find};

static ref intern(uint64_t *frames, unsigned depth, bool truncated)
{
    depth = modules_place_frames(frames, depth);
    if (!depth)
        return 0;
    ref stack = stack_table_intern(&recording.header->stacks, &store, frames, depth, truncated);
    if (stack)
        return stack;
    recording.header->lost_stacks++;
    return REF_OTHER;
}

NOINLINE struct cache_entry *stacks_add(struct thread *thread, uint64_t hash)
{
    bool truncated = false;
    unsigned depth =
        image.stack_depth ? unwind_frames(thread->walker, thread->scratch.frames, &truncated) : 0;
    ref stack = intern(thread->scratch.frames, depth, truncated);
    return cache_add(&thread->stacks, (struct cache_entry){.key = hash, .first = stack});
}

void stacks_catch_up(struct thread *thread)
{
    uint32_t generation = tracer.code_generation;
    if (thread->code_generation == WALKER_UNATTACHED)
        unwind_state_attach(thread->walker, image.stack_depth, thread->stack_bytes);
    if (thread->cached_generation != generation)
        cache_reset(&thread->stacks);
    thread->code_generation = thread->cached_generation = generation;
}

NOINLINE uint64_t stacks_walk_slowly(struct thread *thread, const struct unwind_origin *origin)
{
    stacks_catch_up(thread);
    if (!image.stack_depth)
        return NO_STACK_KEY;
    int saved_errno = errno;
    struct thread *hidden = thread_hide();
    uint64_t hash = unwind_walk(thread->walker, origin);
    thread_reveal(hidden);
    errno = saved_errno;
    return hash;
}

ref stacks_of_address(struct thread *thread, uintptr_t address)
{
    if (!image.stack_depth || !address)
        return 0;
    stacks_catch_up(thread);
    uint64_t key = key_mix(0, address) | 1ull << 63, frame = address;
    struct cache_entry *entry = cache_find(&thread->stacks, key);
    if (!entry)
        entry = cache_add(&thread->stacks,
                          (struct cache_entry){.key = key, .first = intern(&frame, 1, false)});
    return entry->first;
}
