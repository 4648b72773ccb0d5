#include "preload/stacks/splice.h"

#include "preload/python/code.h"
#include "preload/recording/names.h"
#include "preload/stacks/modules.h"
#include "preload/stacks/stack_cache.h"

/* Of a stack that is too deep, this part of the room goes to its outermost script frames. */
enum { OUTER_FRACTION = 4, FEWEST_OUTER_FRAMES = 2 };

struct splice {
    struct thread *thread;
    struct script *script;
    const uint64_t *native;
    uint64_t interpreter_bias; /* from an address in the interpreter to its place */
    unsigned native_depth, next_frame, count, room;
    bool overflowed;
};

/* ---- Sites ---- */

static ref intern_site(struct recorded_site site)
{
    site.interpreter = place_module(modules_place(python.module.start));
    return name_intern((const char *)&site, sizeof site);
}

static ref intern_text(struct script *script, struct probe *probe, uintptr_t text)
{
    size_t length = python_copy_text(probe, text, script->text, sizeof script->text);
    return length ? name_intern(script->text, length) : name_intern_string("?");
}

static ref describe(struct script *script, const struct python_frame *frame)
{
    struct probe *probe = script->is_probed ? &script->probe : NULL;
    const struct python_layout *layout = &python.layout;
    return intern_site((struct recorded_site){
        .name = intern_text(script, probe, PEEK(uintptr_t, frame->code, layout->code_name)),
        .file = intern_text(script, probe, PEEK(uintptr_t, frame->code, layout->code_file)),
        .line = python_line(probe, frame->code, frame->offset)});
}

/* A frame's key is as good as a stack's hash, so the thread's stacks and sites share a cache. */
static NOINLINE ref find_site(struct splice *splice, const struct python_frame *frame, uint64_t key)
{
    struct cache_entry *entry = cache_find(&splice->thread->stacks, key);
    if (!entry)
        entry = stack_cache_add(splice->thread, key, describe(splice->script, frame));
    return entry->first;
}

static ALWAYS_INLINE uint64_t place_of_frame(struct splice *splice,
                                             const struct python_frame *frame)
{
    uint64_t key =
        key_mix((uint64_t)splice->thread->cached_generation << 48, frame->key) | 1ull << 61;
    struct cache_entry *recent = &splice->script->recent_sites[key % RECENT_SITES];
    if (UNLIKELY(recent->key != key)) {
        recent->key = 0; /* in case a signal handler jumps out of this */
        SIGNAL_FENCE();
        recent->first = find_site(splice, frame, key);
        SIGNAL_FENCE();
        recent->key = key;
    }
    return place_make(INTERPRETED_MODULE, recent->first);
}

static uint64_t place_of_label(enum site_role role)
{
    return place_make(INTERPRETED_MODULE, intern_site((struct recorded_site){.role = role}));
}

/* ---- The list ---- */

static bool has_room(struct splice *splice)
{
    splice->overflowed |= splice->count == splice->room;
    return !splice->overflowed;
}

static void add_native(struct splice *splice, uint64_t address)
{
    if (memory_holds(python.module, address))
        address += splice->interpreter_bias;
    else if (!modules_place_frames(&address, 1))
        return;
    if (has_room(splice))
        splice->script->places[splice->count++] = address;
}

/* Adds the script frames of the next call of the evaluator. */
static void add_evaluation(struct splice *splice)
{
    const struct python_walk *walk = &splice->script->walk;
    while (splice->next_frame < walk->count && has_room(splice)) {
        const struct python_frame *frame = &walk->frames[splice->next_frame++];
        splice->script->places[splice->count++] = place_of_frame(splice, frame);
        if (frame->is_entry)
            break;
    }
}

/* An address in the native frame that evaluates the next script frame, or 0 if that is unknown. */
static uintptr_t next_anchor(const struct splice *splice)
{
    const struct python_walk *walk = &splice->script->walk;
    unsigned last = splice->next_frame;
    while (last + 1 < walk->count && !walk->frames[last].is_entry)
        last++;
    return walk->frames[last].anchor;
}

static bool has_script_left(const struct splice *splice)
{
    return splice->next_frame < splice->script->walk.count && !splice->overflowed;
}

static uintptr_t stack_pointer(const struct splice *splice, unsigned depth)
{
    return unwind_stack_pointer(splice->thread->walker, depth);
}

/* With -X perf, the interpreter calls its evaluator through generated code. */
static bool is_trampoline(const struct splice *splice, unsigned depth)
{
    uint64_t address = splice->native[depth];
    struct unwind_object object;
    return depth && memory_holds(python.evaluator, splice->native[depth - 1] - 1) &&
           address != UNWIND_ENDED_EARLY && !unwind_find_object(address - 1, &object);
}

/* Returns the depth of the next native frame that is not the interpreter's, or that of the end. */
static unsigned skip_interpreter(const struct splice *splice, unsigned depth)
{
    while (depth < splice->native_depth &&
           (memory_holds(python.module, splice->native[depth]) || is_trampoline(splice, depth)))
        depth++;
    return depth;
}

/* Returns the depth of the first native frame that it has not dealt with. */
static unsigned interleave_by_anchors(struct splice *splice)
{
    unsigned depth = 0;
    uintptr_t anchor = next_anchor(splice), low = stack_pointer(splice, 0), high;
    for (; depth < splice->native_depth; depth++, low = high) {
        high = stack_pointer(splice, depth + 1);
        if (anchor >= low && anchor < high)
            break;
        add_native(splice, splice->native[depth]);
    }
    for (; (depth = skip_interpreter(splice, depth)) < splice->native_depth; depth++) {
        while (has_script_left(splice) && next_anchor(splice) < stack_pointer(splice, depth))
            add_evaluation(splice);
        if (!has_script_left(splice))
            break;
        add_native(splice, splice->native[depth]);
    }
    return depth;
}

/* The same, by counting the evaluator's frames. A part of it that the compiler has moved away is
 * not recognised, which can put one script frame on the wrong side of an extension's. */
static unsigned interleave_by_counting(struct splice *splice)
{
    unsigned depth = 0;
    for (; depth < splice->native_depth && has_script_left(splice); depth++) {
        uint64_t address = splice->native[depth];
        if (memory_holds(python.evaluator, address - 1))
            add_evaluation(splice);
        else if (!splice->next_frame || !memory_holds(python.module, address))
            add_native(splice, address);
    }
    return depth;
}

/* Beyond the script there is only start-up code, unless a program has embedded the interpreter. */
static bool has_host(const struct splice *splice, unsigned depth)
{
    for (; (depth = skip_interpreter(splice, depth)) + 1 < splice->native_depth; depth++)
        if (!memory_holds(python.libc, splice->native[depth]) &&
            modules_place_frames(&(uint64_t){splice->native[depth]}, 1))
            return true;
    return false;
}

/* Returns whether the list goes on to the native stack's end. */
static bool interleave(struct splice *splice)
{
    unsigned depth = next_anchor(splice) && stack_pointer(splice, 0)
                         ? interleave_by_anchors(splice)
                         : interleave_by_counting(splice);
    while (has_script_left(splice))
        add_evaluation(splice);
    if (splice->overflowed || splice->script->walk.truncated || !has_host(splice, depth))
        return false;
    for (; (depth = skip_interpreter(splice, depth)) < splice->native_depth; depth++)
        add_native(splice, splice->native[depth]);
    return true;
}

/* The user's own lines are often the outermost, so a full list loses its middle if it can. */
static bool keep_outermost(struct splice *splice)
{
    const struct python_walk *walk = &splice->script->walk;
    unsigned outer = splice->room / OUTER_FRACTION, at = splice->room - outer - 1;
    if (walk->truncated || splice->next_frame == walk->count || outer < FEWEST_OUTER_FRAMES)
        return false;
    unsigned kept_inner = 0;
    for (unsigned i = splice->script->is_arena; i < at; i++)
        kept_inner += place_kind(splice->script->places[i]) == PLACE_INTERPRETED;
    outer = outer < walk->count - kept_inner ? outer : walk->count - kept_inner;
    splice->script->places[at++] = place_of_label(SITE_GAP);
    for (unsigned i = walk->count - outer; i < walk->count; i++)
        splice->script->places[at++] = place_of_frame(splice, &walk->frames[i]);
    splice->count = at;
    return true;
}

unsigned splice_frames(struct thread *thread, unsigned native_depth, bool *truncated)
{
    struct script *script = thread->script;
    struct splice splice = {.thread = thread,
                            .script = script,
                            .native = thread->scratch.frames,
                            .interpreter_bias =
                                modules_place(python.module.start) - python.module.start,
                            .native_depth = native_depth,
                            .room = image.stack_depth};
    if (script->is_arena)
        script->places[splice.count++] = place_of_label(SITE_ARENA);
    bool has_native_root = interleave(&splice);
    if (splice.overflowed)
        *truncated = !keep_outermost(&splice);
    else if (!has_native_root)
        *truncated = script->walk.truncated;
    return splice.count;
}
