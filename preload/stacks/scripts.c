#include "preload/stacks/scripts.h"

#include <string.h>

#include "preload/base/real.h"
#include "preload/blocks/blocks.h"
#include "preload/process/environment.h"
#include "preload/stacks/modules.h"
#include "preload/stacks/stack_cache.h"
#include "unwind/object.h"

enum {
    /* A walk goes on past the depth limit, to find the lines at which a deep stack starts. */
    WALKED_PER_KEPT_FRAME = 4,
    /* A signal handler's frames are taken to be fewer than this. */
    DEEPEST_HANDLER = 16,
    /* Aliases rest for a while after a trial in which they had fewer hits than misses. */
    ALIAS_TRIAL_MISSES = 256,
    ALIAS_REST_WALKS = 8 * ALIAS_TRIAL_MISSES,
};

static bool has_started;

static void examine(const struct link_map *object, bool can_be_unloaded)
{
    enum python_verdict verdict = python_examine(object, can_be_unloaded);
    if (verdict != PYTHON_NOT_HERE &&
        python_has_own_heap(object, environment_get(environment_current(), "PYTHONMALLOC")))
        tracer_set_flag(UNSEEN_PYTHON_HEAP);
    if (verdict == PYTHON_ADOPTED)
        tracer.code_generation++; /* so that each thread changes its way of walking */
    if (verdict == PYTHON_UNKNOWN_VERSION && recording.header->settings.frames == FRAMES_ALL)
        tracer_set_flag(PYTHON_UNKNOWN);
}

void scripts_start(void)
{
    /* A constructor's calls may have shown it to us already. */
    python.can_be_unloaded &= real_came_last;
    for (const struct link_map *object = real_first_object(); object; object = object->l_next)
        examine(object, real_came_last && !modules_came_with_program(object));
    has_started = true;
}

void scripts_notice(uintptr_t address)
{
    struct unwind_object object;
    if (!LOAD(&python.is_present) && unwind_find_object(address - 1, &object) &&
        !(has_started && modules_came_with_program(object.link_map)))
        examine(object.link_map, object.link_map != real_first_object());
}

struct script *scripts_of(struct thread *thread)
{
    if (LIKELY(thread->script))
        return thread->script;
    unsigned capacity = WALKED_PER_KEPT_FRAME * image.stack_depth;
    struct script *script = private_allocate(sizeof *script + capacity * sizeof *script->frames);
    if (script)
        script->walk = (struct python_walk){.frames = script->frames, .capacity = capacity};
    return thread->script = script;
}

static bool is_inside(struct thread *thread, const struct unwind_origin *origin,
                      struct span_of_memory code)
{
    if (memory_holds(code, origin->pc))
        return true;
    bool truncated;
    unsigned depth = unwind_frames(thread->walker, thread->scratch.frames, &truncated);
    for (unsigned i = 0; i < depth; i++)
        if (memory_holds(code, thread->scratch.frames[i]))
            return true;
    return false;
}

/* The answer holds until the state, or the interpreter that it may lie in, is freed. */
static NOINLINE bool check_state(struct script *script, uintptr_t state)
{
    script->frees_at_check = tracer.flagged_frees;
    memset(&script->probe, 0, sizeof script->probe);
    if (!python_state_check(&script->checked, state, &script->probe))
        return false;
    blocks_flag_any(state);
    blocks_flag_any(script->checked.interpreter);
    return true;
}

static bool is_own_state(struct thread *thread, const struct unwind_origin *origin, uintptr_t state)
{
    struct script *script = thread->script;
    bool is_alive = (script->frees_at_check == LOAD(&tracer.flagged_frees) &&
                     python_state_is_unchanged(&script->checked, state)) ||
                    check_state(script, state);
    return is_alive &&
           (python_state_was_made_here(state) ||
            (python_states_follow_threads() && is_inside(thread, origin, python.evaluator)));
}

/* Returns the interpreter's state for this thread, or 0. A thread that is not inside the
 * interpreter may have lent that to another, and does not keep the interpreter from being unloaded.
 */
static uintptr_t find_state(struct thread *thread, const struct unwind_origin *origin,
                            enum unwind_course course)
{
    bool may_be_inside = course != UNWIND_WHOLE && !python.can_be_unloaded;
    uintptr_t state =
        may_be_inside || is_inside(thread, origin, python.module) ? python.thread_state() : 0;
    return state && scripts_of(thread) && (single_threaded() || is_own_state(thread, origin, state))
               ? state
               : 0;
}

static NOINLINE uint64_t key_of_stack(struct script *script, uint64_t native_hash)
{
    if (script->is_probed)
        memset(&script->probe, 0, sizeof script->probe);
    python_walk(&script->walk, script->state, script->is_probed ? &script->probe : NULL);
    if (!script->walk.count)
        return native_hash;
    return script->hash = key_mix(native_hash + script->is_arena, script->walk.hash) | 1ull << 62;
}

/* ---- Aliases. Exact mode sees every block of malloc's go. So a stack that comes back gets a
 * second key, made of addresses alone, which holds until any code that has one is freed. ---- */

static bool stays_or_is_flagged(uintptr_t code)
{
    return memory_holds(python.module, code) || blocks_flag(code);
}

static NOINLINE uint64_t add_alias(struct thread *thread, uint64_t native_hash, uint64_t alias)
{
    struct script *script = thread->script;
    struct alias_trial *trial = &script->aliases;
    if (++trial->misses == ALIAS_TRIAL_MISSES)
        *trial = (struct alias_trial){.rest = trial->hits < trial->misses ? ALIAS_REST_WALKS : 0};
    uint64_t key = key_of_stack(script, native_hash);
    const struct cache_entry *found = cache_find(&thread->stacks, key);
    if (!found || !python_all_code(script->state, script->walk.capacity, stays_or_is_flagged))
        return key;
    struct cache_entry entry = *found;
    stack_cache_add(thread, alias, entry.first)->second = entry.second;
    return alias;
}

static uint64_t alias_of_stack(struct thread *thread, uint64_t native_hash)
{
    struct script *script = thread->script;
    if (UNLIKELY(script->aliases.rest)) {
        script->aliases.rest--;
        return key_of_stack(script, native_hash);
    }
    uint64_t context = key_mix(native_hash, 2 * LOAD(&tracer.flagged_frees) + script->is_arena);
    uint64_t alias =
        key_mix(context, python_hash_addresses(script->state, script->walk.capacity)) | 1ull << 60;
    if (UNLIKELY(!cache_find(&thread->stacks, alias)))
        return add_alias(thread, native_hash, alias);
    script->aliases.hits++;
    return alias;
}

uint64_t scripts_walk(struct thread *thread, const struct unwind_origin *origin, uint64_t hash,
                      enum script_moment moment)
{
    if (moment == SCRIPT_RELEASING)
        return hash;
    enum unwind_course course = unwind_course(thread->walker);
    uintptr_t state = find_state(thread, origin, course);
    if (!state)
        return hash;
    struct script *script = thread->script;
    /* The program's own signal handlers make calls too. */
    script->is_probed = moment == SCRIPT_INTERRUPTED || course == UNWIND_UNUSUAL ||
                        (course == UNWIND_CUT && image.stack_depth < DEEPEST_HANDLER);
    script->state = state;
    script->is_arena = moment == SCRIPT_ARENA;
    return image.min_exact_bytes || script->is_probed ? key_of_stack(script, hash)
                                                      : alias_of_stack(thread, hash);
}
