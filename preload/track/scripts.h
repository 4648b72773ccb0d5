/* Adds the frames of a Python script to the native stack that a thread has just walked. */
#pragma once

#include "preload/python/frames.h"
#include "preload/track/thread.h"
#include "unwind/unwind.h"

/* In what state the caller finds the interpreter. */
enum script_moment {
    SCRIPT_CALLED,      /* the program has made a call */
    SCRIPT_ARENA,       /* the interpreter maps room for its small objects */
    SCRIPT_INTERRUPTED, /* at any instruction */
    SCRIPT_RELEASING,   /* it gives back memory, perhaps that of its frames: these are not read */
};

/* A thread's latest walk of its script, and its room to work in. */
struct script {
    struct python_walk walk;
    uint64_t hash;   /* together with the native stack's */
    uintptr_t state; /* the interpreter's, for this thread */
    bool is_arena, is_probed;
    struct probe probe;
    struct gil_wait *gil_wait;
    uint64_t places[MAX_STACK_DEPTH];
    char text[RECORDING_PATH_BYTES];
    struct python_frame frames[];
};

static inline bool scripts_are_wanted(void)
{
    return LOAD(&python.is_present) && recording.header->settings.frames == FRAMES_ALL;
}

/* Looks for an interpreter among the modules that the program started with. */
void scripts_start(void);

/* Looks for one that was loaded later, in the module of this return address. */
void scripts_notice(uintptr_t address);

/* Returns the thread's, or NULL for lack of memory. */
struct script *scripts_of(struct thread *thread);

/* Takes the hash of the native walk from `origin`, and returns that of the whole stack. */
uint64_t scripts_walk(struct thread *thread, const struct unwind_origin *origin, uint64_t hash,
                      enum script_moment moment);

/* That may have left the walk's frames out, as most stacks are known by their hash. Returns
 * whether there are any: the interpreter may have begun to end in between. */
bool scripts_fill_walk(struct script *script);

static ALWAYS_INLINE void scripts_note_free(const void *block)
{
    struct known_code *known = LOAD(&tracer.known_code);
    if (UNLIKELY(known))
        known_code_forget(known, (uintptr_t)block);
}
