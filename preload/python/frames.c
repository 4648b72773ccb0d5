#include "preload/python/frames.h"

#include "preload/base/cache.h"
#include "preload/python/code.h"

enum {
    FRAME_BYTES = 80, /* enough for the fields of any version from 3.11 on */
    CFRAME_BYTES = 24,
    OWNED_BY_GENERATOR = 1,
    FIRST_OWNER_ON_C_STACK = 3,
    REFERENCE_TAG_BITS = 3,
    INSTRUCTION_BYTES = 2,
};

#define SCATTER 0xd1342543de82ef95u
#define OTHER_SCATTER 0x9e3779b97f4a7c15u

/* Every function here is inlined, so that what is constant in a walker costs nothing. */
struct walker {
    const struct python_layout *layout;
    struct probe *probe;
    bool keeps_frames;
    struct python_walk walk;
    struct known_code *known;
};

/* A code object that is being freed may still be that of the innermost frame. */
static ALWAYS_INLINE bool is_dead(uintptr_t code)
{
    return !PEEK(uint32_t, code, OBJECT_REFERENCES);
}

/* Takes in the end of a text, which is where the names of generated code differ. */
static ALWAYS_INLINE uint64_t sign_of_text(const struct walker *walker, uintptr_t text)
{
    struct probe *probe = walker->probe;
    size_t header_bytes = walker->layout->ascii_text;
    if ((probe && !probe_finds(probe, text, python.text_type, header_bytes)) ||
        UNLIKELY(!text_is_compact(text)))
        return text;
    uintptr_t tail = text + header_bytes + PEEK(size_t, text, OBJECT_LENGTH) - sizeof(uint64_t);
    return !probe || probe_allows(probe, tail, sizeof(uint64_t)) ? tail + PEEK(uint64_t, tail, 0)
                                                                 : text;
}

/* What tells a code object from an earlier one at the same address. */
static ALWAYS_INLINE uint64_t sign_of_code(const struct walker *walker, uintptr_t code)
{
    const struct python_layout *layout = walker->layout;
    if (layout->code_version)
        return PEEK(uint32_t, code, layout->code_version);
    uint64_t place = (uint64_t)PEEK(uint32_t, code, layout->code_first_line) << 48 ^
                     PEEK(uintptr_t, code, layout->code_lines);
    return place + sign_of_text(walker, PEEK(uintptr_t, code, layout->code_file)) * SCATTER +
           sign_of_text(walker, PEEK(uintptr_t, code, layout->code_name)) * OTHER_SCATTER;
}

static ALWAYS_INLINE void add_key(struct python_walk *walk, uint64_t key)
{
    walk->count++;
    walk->hash = (walk->hash << 29 | walk->hash >> 35) * OTHER_SCATTER + key;
}

static ALWAYS_INLINE void add(struct walker *walker, uintptr_t code, int32_t offset)
{
    struct python_walk *walk = &walker->walk;
    uint64_t key = (sign_of_code(walker, code) * SCATTER + (uint32_t)offset) * SCATTER + code;
    if (walker->keeps_frames)
        walk->frames[walk->count] = (struct python_frame){code, key, offset, false, 0};
    add_key(walk, key);
}

static ALWAYS_INLINE bool add_if_known(struct walker *walker, uintptr_t code, uintptr_t instruction)
{
    if (UNLIKELY(!walker->known))
        return false;
    uint64_t entry = LOAD(known_code_place(walker->known, code));
    if (UNLIKELY(!known_code_is(entry, code) || !code))
        return false;
    add_key(&walker->walk, entry * SCATTER + instruction);
    return true;
}

/* Ends the frames of one call of the evaluator, if it has any. */
static ALWAYS_INLINE void mark_entry(struct walker *walker, uintptr_t anchor)
{
    struct python_walk *walk = &walker->walk;
    walk->hash++;
    if (!walker->keeps_frames || !walk->count || walk->frames[walk->count - 1].is_entry)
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
        if (!probe_finds(probe, code, python.code_type, layout->code_bytes))
            return false;
        uint32_t offset = PEEK(uint32_t, frame, layout->frame_instruction) * unit;
        if (!add_if_known(walker, code, offset))
            add(walker, code, (int32_t)offset);
        mark_entry(walker, 0);
        frame = PEEK(uintptr_t, frame, layout->frame_previous);
    }
    walker->walk.truncated = frame;
    return true;
}

/* A frame that has not reached its first traceable instruction is in no traceback. */
static ALWAYS_INLINE bool add_if_running(struct walker *walker, uintptr_t frame, uint8_t owner)
{
    const struct python_layout *layout = walker->layout;
    struct probe *probe = walker->probe;
    uintptr_t code = PEEK(uintptr_t, frame, layout->frame_code) & ~(uintptr_t)REFERENCE_TAG_BITS;
    uintptr_t instruction = PEEK(uintptr_t, frame, layout->frame_instruction);
    if (LIKELY(add_if_known(walker, code, instruction)))
        return true;
    if (UNLIKELY(!probe_finds(probe, code, python.code_type, layout->code_bytes)))
        return false;
    intptr_t offset = (intptr_t)(instruction - code - layout->code_bytes);
    intptr_t first = PEEK(int32_t, code, layout->code_first_traceable);
    if (probe && (offset < -INSTRUCTION_BYTES ||
                  offset / INSTRUCTION_BYTES > PEEK(intptr_t, code, OBJECT_LENGTH)))
        return false;
    if ((offset >= first * INSTRUCTION_BYTES || owner == OWNED_BY_GENERATOR) && !is_dead(code))
        add(walker, code, (int32_t)offset);
    return true;
}

/* A hash may take in more frames than would be kept. */
static ALWAYS_INLINE bool has_room(const struct walker *walker)
{
    return !walker->keeps_frames || walker->walk.count < walker->walk.capacity;
}

/* From 3.11 on. */
static ALWAYS_INLINE bool walk_records(struct walker *walker, uintptr_t frame, uintptr_t cframe)
{
    const struct python_layout *layout = walker->layout;
    struct probe *probe = walker->probe;
    /* Each frame may come with an entry frame and a shim. Only a loop makes more steps. */
    for (unsigned steps = 3 * walker->walk.capacity; frame && steps && has_room(walker); steps--) {
        if (!probe_allows(probe, frame, FRAME_BYTES))
            return false;
        uint8_t owner = PEEK(uint8_t, frame, layout->frame_owner);
        if (owner >= FIRST_OWNER_ON_C_STACK)
            mark_entry(walker, frame);
        else if (!add_if_running(walker, frame, owner))
            return false;
        uint8_t is_entry =
            layout->frame_is_entry ? PEEK(uint8_t, frame, layout->frame_is_entry) : 0;
        if (!walker->keeps_frames) {
            walker->walk.hash += is_entry;
        } else if (is_entry) {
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

/* Once it is finalizing, the interpreter frees the states of daemon threads, though not their
 * frames. Asking after the read as well leaves no moment in which a freed state is believed. */
static ALWAYS_INLINE bool walk_from(struct walker *walker, uintptr_t state)
{
    const struct python_layout *layout = walker->layout;
    struct probe *probe = walker->probe;
    if (python.is_finalizing() || !probe_allows(probe, state + layout->thread_frame, sizeof state))
        return false;
    uintptr_t frame = PEEK(uintptr_t, state, layout->thread_frame), cframe = frame;
    atomic_thread_fence(memory_order_acquire);
    if (!frame || python.is_finalizing())
        return false;
    if (!layout->frame_owner)
        return walk_objects(walker, frame);
    if (layout->has_cframe) {
        if (!probe_allows(probe, cframe + layout->cframe_frame, sizeof frame))
            return false;
        frame = PEEK(uintptr_t, cframe, layout->cframe_frame);
        /* The outermost cframe is a part of the state. */
        atomic_thread_fence(memory_order_acquire);
        if (python.is_finalizing())
            return false;
    }
    return walk_records(walker, frame, cframe);
}

static ALWAYS_INLINE struct python_walk run(struct walker walker, uintptr_t thread_state)
{
    if (!walk_from(&walker, thread_state))
        walker.walk.count = 0;
    walker.walk.hash = walker.walk.count ? 2 * walker.walk.hash + walker.walk.truncated : 0;
    return walker.walk;
}

void python_walk(struct python_walk *walk, uintptr_t thread_state, struct probe *probe)
{
    struct python_walk empty = {.frames = walk->frames, .capacity = walk->capacity};
    *walk = run((struct walker){&python.layout, probe, true, .walk = empty}, thread_state);
}

uint64_t python_hash_frames(uintptr_t thread_state, unsigned capacity, struct known_code *known)
{
#define HASH_WITH(layout) \
    run((struct walker){layout, .walk = {.capacity = capacity}, .known = known}, thread_state).hash
    switch (python.layout.minor) {
    case 11:
        return HASH_WITH(&python_layouts[11 - OLDEST_MINOR]);
    case 12:
        return HASH_WITH(&python_layouts[12 - OLDEST_MINOR]);
    case 13:
        return HASH_WITH(&python_layouts[13 - OLDEST_MINOR]);
    case 14:
        return HASH_WITH(&python_layouts[14 - OLDEST_MINOR]);
    default:
        return HASH_WITH(&python.layout);
    }
}
