#include "preload/python/frames.h"

#include "preload/base/cache.h"
#include "preload/base/latch.h"
#include "preload/python/code.h"

enum {
    FRAME_BYTES = 80, /* enough for the fields of any version from 3.11 on */
    CFRAME_BYTES = 24,
    OWNED_BY_GENERATOR = 1,
    FIRST_OWNER_ON_C_STACK = 3,
    REFERENCE_TAG_BITS = 3,
    INSTRUCTION_BYTES = 2,
    /* Each frame may come with an entry frame and a shim. Only a loop makes more steps. */
    STEPS_PER_FRAME = 3,
    COPY_ATTEMPTS = 4,
};

#define SCATTER 0xd1342543de82ef95u
#define OTHER_SCATTER 0x9e3779b97f4a7c15u

/* Every function here is inlined, so that what is constant in a walker costs nothing. */
struct walker {
    const struct python_layout *layout;
    struct probe *probe;
    struct python_walk walk;
};

/* A code object that is being freed may still be that of the innermost frame. Without the GIL only
 * the collector frees code, and none that is in a frame. */
static ALWAYS_INLINE bool is_dead(const struct python_layout *layout, uintptr_t code)
{
    return !layout->header_growth && !PEEK(uint32_t, code, OBJECT_REFERENCES);
}

/* Takes in the end of a text, which is where the names of generated code differ. */
static ALWAYS_INLINE uint64_t sign_of_text(const struct walker *walker, uintptr_t text)
{
    struct probe *probe = walker->probe;
    const struct python_layout *layout = walker->layout;
    size_t header_bytes = layout->ascii_text;
    if ((probe && !probe_finds(probe, layout, text, python.text_type, header_bytes)) ||
        UNLIKELY(!text_is_compact(layout, text)))
        return text;
    uintptr_t tail =
        text + header_bytes + PEEK(size_t, text, OBJECT_LENGTH(layout)) - sizeof(uint64_t);
    return !probe || probe_allows(probe, tail, sizeof(uint64_t)) ? tail + PEEK(uint64_t, tail, 0)
                                                                 : text;
}

/* What tells a code object from an earlier one at the same address. */
static ALWAYS_INLINE uint64_t sign_of_code(const struct walker *walker, uintptr_t code)
{
    const struct python_layout *layout = walker->layout;
    if (layout->code_version)
        return PEEK(uint32_t, code, layout->code_version);
    if (memory_holds(python.module, code)) /* frozen, and never freed */
        return 0;
    uint64_t place = (uint64_t)PEEK(uint32_t, code, layout->code_first_line) << 48 ^
                     PEEK(uintptr_t, code, layout->code_lines);
    return place + sign_of_text(walker, PEEK(uintptr_t, code, layout->code_file)) * SCATTER +
           sign_of_text(walker, PEEK(uintptr_t, code, layout->code_name)) * OTHER_SCATTER;
}

static ALWAYS_INLINE uint64_t hash_in(uint64_t hash, uint64_t key)
{
    return (hash << 29 | hash >> 35) * OTHER_SCATTER + key;
}

static ALWAYS_INLINE uintptr_t code_of(const struct python_layout *layout, uintptr_t frame)
{
    return PEEK(uintptr_t, frame, layout->frame_code) & ~(uintptr_t)REFERENCE_TAG_BITS;
}

static ALWAYS_INLINE uint8_t is_entry_frame(const struct python_layout *layout, uintptr_t frame)
{
    return layout->frame_is_entry ? PEEK(uint8_t, frame, layout->frame_is_entry) : 0;
}

static ALWAYS_INLINE void add(struct walker *walker, uintptr_t code, int32_t offset)
{
    struct python_walk *walk = &walker->walk;
    uint64_t key = (sign_of_code(walker, code) * SCATTER + (uint32_t)offset) * SCATTER + code;
    walk->frames[walk->count++] = (struct python_frame){code, key, offset, false, 0};
    walk->hash = hash_in(walk->hash, key);
}

/* Ends the frames of one call of the evaluator, if it has any. */
static ALWAYS_INLINE void mark_entry(struct walker *walker, uintptr_t anchor)
{
    struct python_walk *walk = &walker->walk;
    walk->hash++;
    if (!walk->count || walk->frames[walk->count - 1].is_entry)
        return;
    walk->frames[walk->count - 1].is_entry = true;
    walk->frames[walk->count - 1].anchor = anchor;
}

/* For 3.9 and 3.10. */
static ALWAYS_INLINE bool walk_objects(struct walker *walker, uintptr_t frame)
{
    const struct python_layout *layout = walker->layout;
    struct probe *probe = walker->probe;
    int32_t unit = layout->minor == 9 ? 1 : INSTRUCTION_BYTES;
    while (frame && walker->walk.count < walker->walk.capacity) {
        if (!probe_allows(probe, frame, layout->frame_instruction + sizeof(int32_t)))
            return false;
        uintptr_t code = PEEK(uintptr_t, frame, layout->frame_code);
        if (!probe_finds(probe, layout, code, python.code_type, layout->code_bytes))
            return false;
        uint32_t offset = PEEK(uint32_t, frame, layout->frame_instruction) * unit;
        add(walker, code, (int32_t)offset);
        mark_entry(walker, 0);
        frame = PEEK(uintptr_t, frame, layout->frame_previous);
    }
    walker->walk.truncated = frame;
    return true;
}

/* Where the instructions start that a frame runs, or 0. Another thread may replace the list of
 * copies and free it, which leaves its memory readable; what was read counts only if the list is
 * still the code's. */
static ALWAYS_INLINE uintptr_t instructions_of(const struct walker *walker, uintptr_t frame,
                                               uintptr_t code)
{
    const struct python_layout *layout = walker->layout;
    uint32_t number = layout->frame_copy ? PEEK(uint32_t, frame, layout->frame_copy) : 0;
    if (!number)
        return code + layout->code_bytes;
    const _Atomic uintptr_t *current_list = (const void *)(code + layout->code_copies);
    for (int attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
        uintptr_t list = *current_list, entry = list + (1ul + number) * sizeof list;
        if (!probe_allows(walker->probe, entry, sizeof entry))
            break;
        uintptr_t copy = *(const _Atomic uintptr_t *)entry;
        if (list == *current_list)
            return copy;
    }
    return 0;
}

/* A frame that has not reached its first traceable instruction is in no traceback. */
static ALWAYS_INLINE bool add_if_running(struct walker *walker, uintptr_t frame, uint8_t owner)
{
    const struct python_layout *layout = walker->layout;
    struct probe *probe = walker->probe;
    uintptr_t code = code_of(layout, frame);
    uintptr_t instruction = PEEK(uintptr_t, frame, layout->frame_instruction);
    if (UNLIKELY(!probe_finds(probe, layout, code, python.code_type, layout->code_bytes)))
        return false;
    intptr_t offset = (intptr_t)(instruction - instructions_of(walker, frame, code));
    intptr_t first = PEEK(int32_t, code, layout->code_first_traceable);
    if ((probe || layout->frame_copy) &&
        (offset < -INSTRUCTION_BYTES ||
         offset / INSTRUCTION_BYTES > PEEK(intptr_t, code, OBJECT_LENGTH(layout))))
        return false;
    if ((offset >= first * INSTRUCTION_BYTES || owner == OWNED_BY_GENERATOR) &&
        !is_dead(layout, code))
        add(walker, code, (int32_t)offset);
    return true;
}

/* From 3.11 on. */
static ALWAYS_INLINE bool walk_records(struct walker *walker, uintptr_t frame, uintptr_t cframe)
{
    const struct python_layout *layout = walker->layout;
    struct probe *probe = walker->probe;
    unsigned steps = STEPS_PER_FRAME * walker->walk.capacity;
    for (; frame && steps && walker->walk.count < walker->walk.capacity; steps--) {
        if (!probe_allows(probe, frame, FRAME_BYTES))
            return false;
        uint8_t owner = PEEK(uint8_t, frame, layout->frame_owner);
        if (owner >= FIRST_OWNER_ON_C_STACK)
            mark_entry(walker, frame);
        else if (!add_if_running(walker, frame, owner))
            return false;
        if (is_entry_frame(layout, frame)) {
            if (!probe_allows(probe, cframe, CFRAME_BYTES))
                return false;
            mark_entry(walker, cframe);
            cframe = PEEK(uintptr_t, cframe, layout->cframe_previous);
        }
        frame = PEEK(uintptr_t, frame, layout->frame_previous);
    }
    walker->walk.truncated = frame;
    return true;
}

static ALWAYS_INLINE bool another_thread_finalizes(void)
{
    atomic_thread_fence(memory_order_acquire);
    return !single_threaded() && python.is_finalizing();
}

/* Returns the innermost frame, or 0. Once it is finalizing, the interpreter frees the states of
 * daemon threads, though not their frames. Asking after the read as well leaves no moment in which
 * a freed state is believed. */
static ALWAYS_INLINE uintptr_t first_frame(const struct python_layout *layout, struct probe *probe,
                                           uintptr_t state, uintptr_t *cframe)
{
    if (python.is_finalizing() || !probe_allows(probe, state + layout->thread_frame, sizeof state))
        return 0;
    uintptr_t frame = *cframe = PEEK(uintptr_t, state, layout->thread_frame);
    if (!frame || another_thread_finalizes())
        return 0;
    if (!layout->has_cframe)
        return frame;
    if (!probe_allows(probe, *cframe + layout->cframe_frame, sizeof frame))
        return 0;
    frame = PEEK(uintptr_t, *cframe, layout->cframe_frame);
    return another_thread_finalizes() ? 0 : frame; /* the outermost cframe is in the state */
}

static ALWAYS_INLINE bool walk_from(struct walker *walker, uintptr_t state)
{
    uintptr_t cframe, frame = first_frame(walker->layout, walker->probe, state, &cframe);
    if (!frame)
        return false;
    return walker->layout->frame_owner ? walk_records(walker, frame, cframe)
                                       : walk_objects(walker, frame);
}

static ALWAYS_INLINE struct python_walk run(const struct python_layout *layout, struct probe *probe,
                                            uintptr_t state, const struct python_walk *room)
{
    struct walker walker = {layout, probe, {.frames = room->frames, .capacity = room->capacity}};
    if (!walk_from(&walker, state))
        walker.walk.count = 0;
    walker.walk.hash = walker.walk.count ? 2 * walker.walk.hash + walker.walk.truncated : 0;
    return walker.walk;
}

/* Returns what a function makes of the layout, which for the usual versions is a constant. */
#define RETURN_BY_LAYOUT(function, ...)                                   \
    switch (python.layout_index + OLDEST_MINOR) {                         \
    case 11:                                                              \
        return function(&python_layouts[11 - OLDEST_MINOR], __VA_ARGS__); \
    case 12:                                                              \
        return function(&python_layouts[12 - OLDEST_MINOR], __VA_ARGS__); \
    case 13:                                                              \
        return function(&python_layouts[13 - OLDEST_MINOR], __VA_ARGS__); \
    case 14:                                                              \
    case 15: /* their frames are the same */                              \
        return function(&python_layouts[14 - OLDEST_MINOR], __VA_ARGS__); \
    default:                                                              \
        return function(&python.layout, __VA_ARGS__);                     \
    }

static ALWAYS_INLINE struct python_walk run_plainly(uintptr_t state, const struct python_walk *room)
{
    RETURN_BY_LAYOUT(run, NULL, state, room)
}

void python_walk(struct python_walk *walk, uintptr_t thread_state, struct probe *probe)
{
    *walk =
        probe ? run(&python.layout, probe, thread_state, walk) : run_plainly(thread_state, walk);
}

/* ---- Frames by their addresses alone ---- */

static ALWAYS_INLINE uint64_t hash_addresses(const struct python_layout *layout, uintptr_t state,
                                             unsigned capacity)
{
    uintptr_t cframe, frame = first_frame(layout, NULL, state, &cframe);
    uint64_t hash = 0;
    for (unsigned steps = STEPS_PER_FRAME * capacity; frame;
         frame = PEEK(uintptr_t, frame, layout->frame_previous)) {
        if (UNLIKELY(!steps--))
            return hash + 1;
        /* An instruction's address is even. */
        hash = layout->frame_owner
                   ? hash_in(hash, PEEK(uintptr_t, frame, layout->frame_instruction) +
                                       is_entry_frame(layout, frame))
                   : hash_in(hash_in(hash, code_of(layout, frame)),
                             PEEK(uint32_t, frame, layout->frame_instruction));
    }
    return hash;
}

uint64_t python_hash_addresses(uintptr_t thread_state, unsigned capacity)
{
    RETURN_BY_LAYOUT(hash_addresses, thread_state, capacity)
}

bool python_all_code(uintptr_t thread_state, unsigned capacity, bool (*test)(uintptr_t code))
{
    const struct python_layout *layout = &python.layout;
    uintptr_t cframe, frame = first_frame(layout, NULL, thread_state, &cframe);
    if (!frame)
        return false;
    for (unsigned steps = STEPS_PER_FRAME * capacity; frame && steps; steps--) {
        bool has_code = !layout->frame_owner ||
                        PEEK(uint8_t, frame, layout->frame_owner) < FIRST_OWNER_ON_C_STACK;
        if (has_code && !test(code_of(layout, frame)))
            return false;
        frame = PEEK(uintptr_t, frame, layout->frame_previous);
    }
    return true;
}
