#include "preload/stacks/stacks.h"

#include <errno.h>

#include "preload/process/command_line.h"
#include "preload/recording/shortcuts.h"
#include "preload/recording/trie.h"
#include "preload/stacks/modules.h"
#include "preload/stacks/splice.h"
#include "preload/stacks/stack_cache.h"

enum { NO_STACK_KEY = 1 };

/* In place of a code generation, these keep a thread off the fast path, which only walks. */
#define WALKER_WITH_SCRIPTS (WALKER_UNATTACHED - 1)
#define WALKER_UNUSUAL (WALKER_UNATTACHED - 2)

bool stacks_walk_calls_out;

static _Atomic ref *place_of_unhashed(uint64_t hash)
{
    return trie_add(&recording.header->index, hash);
}

static const struct stack_store store = {recording_allocate, recording_find, place_of_unhashed};

static ref intern_in_table(const uint64_t *places, unsigned depth, bool truncated)
{
    ref stack = stack_table_intern(&recording.header->stacks, &store, places, depth, truncated);
    if (stack)
        return stack;
    recording.header->lost_stacks++;
    return REF_OTHER;
}

static ref intern(const uint64_t *places, unsigned depth, bool truncated)
{
    if (!depth)
        return 0;
    if (!shortcuts_are_wanted())
        return intern_in_table(places, depth, truncated);
    uint64_t key = stack_hash(places, depth, truncated);
    ref stack = shortcuts_find(key);
    if (!stack)
        shortcuts_add(key, stack = intern_in_table(places, depth, truncated));
    return stack;
}

NOINLINE struct cache_entry *stacks_add(struct thread *thread, uint64_t hash)
{
    command_line_look_for_title(); /* a process that takes on a new role soon makes a new call */
    bool truncated = false;
    uint64_t *frames = thread->scratch.frames;
    unsigned depth = image.stack_depth ? unwind_frames(thread->walker, frames, &truncated) : 0;
    if (thread->script && thread->script->hash == hash) {
        depth = splice_frames(thread, depth, &truncated);
        frames = thread->script->places;
    } else if (depth) {
        scripts_notice(frames[0]);
        depth = modules_place_frames(frames, depth);
    }
    return stack_cache_add(thread, hash, intern(frames, depth, truncated));
}

void stacks_catch_up(struct thread *thread)
{
    uint32_t generation = tracer.code_generation;
    if (thread->code_generation == WALKER_UNATTACHED)
        unwind_state_attach(thread->walker, image.stack_depth, thread->stack_bytes);
    if (thread->cached_generation != generation)
        cache_reset(&thread->stacks);
    scripts_check_presence();
    thread->cached_generation = generation;
    thread->code_generation = scripts_are_wanted()                          ? WALKER_WITH_SCRIPTS
                              : stacks_walk_calls_out || !image.stack_depth ? WALKER_UNUSUAL
                                                                            : generation;
}

static uint64_t walk_unseen(struct thread *thread, const struct unwind_origin *origin)
{
    int saved_errno = errno;
    struct thread *hidden = thread_hide();
    uint64_t hash = unwind_walk(thread->walker, origin);
    thread_reveal(hidden);
    errno = saved_errno;
    return hash;
}

NOINLINE uint64_t stacks_walk_slowly(struct thread *thread, const struct unwind_origin *origin,
                                     enum script_moment moment)
{
    if ((thread->code_generation != WALKER_WITH_SCRIPTS &&
         thread->code_generation != WALKER_UNUSUAL) ||
        thread->cached_generation != LOAD(&tracer.code_generation))
        stacks_catch_up(thread);
    if (!image.stack_depth)
        return NO_STACK_KEY;
    uint64_t hash =
        stacks_walk_calls_out ? walk_unseen(thread, origin) : unwind_walk(thread->walker, origin);
    return thread->code_generation == WALKER_WITH_SCRIPTS
               ? scripts_walk(thread, origin, hash, moment)
               : hash;
}

ref stacks_of_address(struct thread *thread, uintptr_t address)
{
    if (!image.stack_depth || !address)
        return 0;
    stacks_catch_up(thread);
    uint64_t key = key_mix(0, address) | 1ull << 63, frame = address;
    struct cache_entry *entry = cache_find(&thread->stacks, key);
    if (!entry)
        entry =
            stack_cache_add(thread, key, intern(&frame, modules_place_frames(&frame, 1), false));
    return entry->first;
}
