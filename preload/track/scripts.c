#include "preload/track/scripts.h"

#include <string.h>

#include "preload/base/real.h"
#include "preload/track/modules.h"
#include "preload/track/shadow.h"
#include "unwind/object.h"

enum {
    /* A walk goes on past the depth limit, to find the lines at which a deep stack starts. */
    WALKED_PER_KEPT_FRAME = 4,
    /* A signal handler's frames are taken to be fewer than this. */
    DEEPEST_HANDLER = 16,
};

static bool has_started;

static void examine(const struct link_map *object, bool can_be_unloaded)
{
    enum python_verdict verdict = python_examine(object, can_be_unloaded);
    if (verdict == PYTHON_ADOPTED)
        tracer.code_generation++; /* so that each thread changes its way of walking */
    if (verdict == PYTHON_UNKNOWN_VERSION && recording.header->settings.frames == FRAMES_ALL)
        tracer_set_flag(PYTHON_UNKNOWN);
}

void scripts_start(void)
{
    /* A constructor's calls may have shown it to us already. */
    python.can_be_unloaded = false;
    for (const struct link_map *object = real_first_object(); object; object = object->l_next)
        examine(object, false);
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

static bool is_inside_interpreter(struct thread *thread, const struct unwind_origin *origin)
{
    if (memory_holds(python.module, origin->pc))
        return true;
    bool truncated;
    unsigned depth = unwind_frames(thread->walker, thread->scratch.frames, &truncated);
    for (unsigned i = 0; i < depth; i++)
        if (memory_holds(python.module, thread->scratch.frames[i]))
            return true;
    return false;
}

/* Returns the interpreter's state for this thread, or 0. A thread that is not inside the
 * interpreter may have lent that to another, and does not keep the interpreter from being unloaded.
 */
static uintptr_t find_state(struct thread *thread, const struct unwind_origin *origin,
                            enum unwind_course course)
{
    bool may_be_inside = course != UNWIND_WHOLE && !python.can_be_unloaded;
    return may_be_inside || is_inside_interpreter(thread, origin) ? python.thread_state() : 0;
}

static NOINLINE uint64_t walk_with_probe(struct script *script)
{
    memset(&script->probe, 0, sizeof script->probe);
    python_walk(&script->walk, script->state, &script->probe);
    return script->walk.hash;
}

uint64_t scripts_walk(struct thread *thread, const struct unwind_origin *origin, uint64_t hash,
                      enum script_moment moment)
{
    if (moment == SCRIPT_RELEASING)
        return hash;
    enum unwind_course course = unwind_course(thread->walker);
    uintptr_t state = find_state(thread, origin, course);
    struct script *script = state ? scripts_of(thread) : NULL;
    if (!script)
        return hash;
    /* The program's own signal handlers make calls too. */
    script->is_probed = moment == SCRIPT_INTERRUPTED || course == UNWIND_UNUSUAL ||
                        (course == UNWIND_CUT && image.stack_depth < DEEPEST_HANDLER);
    script->state = state;
    script->is_arena = moment == SCRIPT_ARENA;
    uint64_t frames_hash =
        UNLIKELY(script->is_probed)
            ? walk_with_probe(script)
            : python_hash_frames(state, script->walk.capacity, LOAD(&tracer.known_code));
    if (!frames_hash)
        return hash;
    script->hash = key_mix(hash + script->is_arena, frames_hash) | 1ull << 62;
    return script->hash;
}

/* Exact mode sees every block of malloc's go, and takes enough stacks to gain from that. */
static void remember_code(const struct python_walk *walk)
{
    for (unsigned i = 0; i < walk->count; i++) {
        uintptr_t code = walk->frames[i].code;
        shadow_word *word = shadow_find(code);
        struct known_code *known = word && shadow_holds(LOAD(word), code)
                                       ? private_get(&tracer.known_code, sizeof *known)
                                       : NULL;
        if (known)
            known_code_add(known, code);
    }
}

bool scripts_fill_walk(struct script *script)
{
    if (!script->is_probed) {
        python_walk(&script->walk, script->state, NULL);
        remember_code(&script->walk);
    }
    return script->walk.count;
}
