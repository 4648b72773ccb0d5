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

/* A code object that is being freed may still be that of the innermost frame. */
static ALWAYS_INLINE bool is_dead(uintptr_t code)
{
    return !PEEK(uint32_t, code, OBJECT_REFERENCES);
}

/* Takes in the end of a text, which is where the names of generated code differ. */
static ALWAYS_INLINE uint64_t sign_of_text(struct probe *probe, uintptr_t text)
{
    size_t header_bytes = python.layout.ascii_text;
    if ((probe && !probe_finds(probe, text, python.text_type, header_bytes)) ||
        UNLIKELY(!text_is_compact(text)))
        return text;
    uintptr_t tail = text + header_bytes + PEEK(size_t, text, OBJECT_LENGTH) - sizeof(uint64_t);
    return !probe || probe_allows(probe, tail, sizeof(uint64_t)) ? tail + PEEK(uint64_t, tail, 0)
                                                                 : text;
}

/* What tells a code object from an earlier one at the same address. */
static ALWAYS_INLINE uint64_t sign_of_code(struct probe *probe, uintptr_t code)
{
    const struct python_layout *layout = &python.layout;
    if (layout->code_version)
        return PEEK(uint32_t, code, layout->code_version);
    uint64_t sign = PEEK(uint32_t, code, layout->code_first_line);
    sign = sign * SCATTER + PEEK(uintptr_t, code, layout->code_lines);
    sign = sign * SCATTER + sign_of_text(probe, PEEK(uintptr_t, code, layout->code_file));
    return sign * SCATTER + sign_of_text(probe, PEEK(uintptr_t, code, layout->code_name));
}

static ALWAYS_INLINE void add(struct python_walk *walk, struct probe *probe, uintptr_t code,
                              int32_t offset)
{
    uint64_t key = (sign_of_code(probe, code) * SCATTER + (uint32_t)offset) * SCATTER + code;
    walk->frames[walk->count++] = (struct python_frame){code, key, offset, false, 0};
    walk->hash = key_mix(walk->hash, key);
}

/* Ends the frames of one call of the evaluator, if it has any. */
static ALWAYS_INLINE void mark_entry(struct python_walk *walk, uintptr_t anchor)
{
    struct python_frame *last = &walk->frames[walk->count ? walk->count - 1 : 0];
    if (!walk->count || last->is_entry)
        return;
    last->is_entry = true;
    last->anchor = anchor;
    walk->hash++;
}

/* For 3.9 and 3.10. */
static ALWAYS_INLINE bool walk_objects(struct python_walk *walk, struct probe *probe,
                                       uintptr_t frame)
{
    const struct python_layout *layout = &python.layout;
    int32_t unit = layout->minor == 9 ? 1 : INSTRUCTION_BYTES;
    while (frame && walk->count < walk->capacity) {
        if (!probe_allows(probe, frame, layout->frame_instruction + sizeof(int32_t)))
            return false;
        uintptr_t code = PEEK(uintptr_t, frame, layout->frame_code);
        if (!probe_finds(probe, code, python.code_type, layout->code_bytes))
            return false;
        add(walk, probe, code, (int32_t)(PEEK(uint32_t, frame, layout->frame_instruction) * unit));
        mark_entry(walk, 0);
        frame = PEEK(uintptr_t, frame, layout->frame_previous);
    }
    walk->truncated = frame;
    return true;
}

/* A frame that has not reached its first traceable instruction is in no traceback. */
static ALWAYS_INLINE bool add_if_running(struct python_walk *walk, struct probe *probe,
                                         uintptr_t frame, uint8_t owner)
{
    const struct python_layout *layout = &python.layout;
    uintptr_t code = PEEK(uintptr_t, frame, layout->frame_code) & ~(uintptr_t)REFERENCE_TAG_BITS;
    if (UNLIKELY(!probe_finds(probe, code, python.code_type, layout->code_bytes)))
        return false;
    intptr_t offset =
        (intptr_t)(PEEK(uintptr_t, frame, layout->frame_instruction) - code - layout->code_bytes);
    intptr_t first = PEEK(int32_t, code, layout->code_first_traceable);
    if (probe && (offset < -INSTRUCTION_BYTES ||
                  offset / INSTRUCTION_BYTES > PEEK(intptr_t, code, OBJECT_LENGTH)))
        return false;
    if ((offset >= first * INSTRUCTION_BYTES || owner == OWNED_BY_GENERATOR) && !is_dead(code))
        add(walk, probe, code, (int32_t)offset);
    return true;
}

/* From 3.11 on. */
static ALWAYS_INLINE bool walk_records(struct python_walk *walk, struct probe *probe,
                                       uintptr_t frame, uintptr_t cframe)
{
    const struct python_layout *layout = &python.layout;
    /* Each frame may come with an entry frame and a shim. Only a loop makes more steps. */
    for (unsigned steps = 3 * walk->capacity; frame && steps && walk->count < walk->capacity;
         steps--) {
        if (!probe_allows(probe, frame, FRAME_BYTES))
            return false;
        uint8_t owner = PEEK(uint8_t, frame, layout->frame_owner);
        if (owner >= FIRST_OWNER_ON_C_STACK)
            mark_entry(walk, frame);
        else if (!add_if_running(walk, probe, frame, owner))
            return false;
        if (layout->frame_is_entry && PEEK(uint8_t, frame, layout->frame_is_entry)) {
            if (!probe_allows(probe, cframe, CFRAME_BYTES))
                return false;
            mark_entry(walk, cframe);
            cframe = PEEK(uintptr_t, cframe, layout->cframe_previous);
        }
        frame = PEEK(uintptr_t, frame, layout->frame_previous);
    }
    walk->truncated = frame;
    return true;
}

/* Once it is finalizing, the interpreter frees the states of daemon threads, though not their
 * frames. Asking after the read as well leaves no moment in which a freed state is believed. */
static ALWAYS_INLINE bool walk_from(struct python_walk *walk, struct probe *probe, uintptr_t state)
{
    const struct python_layout *layout = &python.layout;
    if (python.is_finalizing() || !probe_allows(probe, state + layout->thread_frame, sizeof state))
        return false;
    uintptr_t frame = PEEK(uintptr_t, state, layout->thread_frame), cframe = frame;
    atomic_thread_fence(memory_order_acquire);
    if (!frame || python.is_finalizing())
        return false;
    if (!layout->frame_owner)
        return walk_objects(walk, probe, frame);
    if (layout->has_cframe) {
        if (!probe_allows(probe, cframe + layout->cframe_frame, sizeof frame))
            return false;
        frame = PEEK(uintptr_t, cframe, layout->cframe_frame);
        /* The outermost cframe is a part of the state. */
        atomic_thread_fence(memory_order_acquire);
        if (python.is_finalizing())
            return false;
    }
    return walk_records(walk, probe, frame, cframe);
}

void python_walk(struct python_walk *walk, uintptr_t thread_state, struct probe *probe)
{
    struct python_walk local = {.frames = walk->frames, .capacity = walk->capacity};
    bool is_sound =
        probe ? walk_from(&local, probe, thread_state) : walk_from(&local, NULL, thread_state);
    local.count = is_sound ? local.count : 0;
    local.hash += local.truncated;
    *walk = local;
}
