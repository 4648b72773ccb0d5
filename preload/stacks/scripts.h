/* Adds the frames of a Python script to the native stack that a thread has just walked. */
#pragma once

#include "preload/python/frames.h"
#include "preload/python/states.h"
#include "preload/thread/thread.h"
#include "unwind/unwind.h"

/* In what state the caller finds the interpreter. */
enum script_moment {
    SCRIPT_CALLED,      /* the program has made a call */
    SCRIPT_ARENA,       /* the interpreter maps room for its small objects */
    SCRIPT_INTERRUPTED, /* at any instruction */
    SCRIPT_RELEASING,   /* it gives back memory, perhaps that of its frames: these are not read */
};

enum { RECENT_SITES = 256 };

/* A thread's latest walk of its script, and its room to work in. */
struct script {
    struct python_walk walk;
    uint64_t hash;   /* together with the native stack's */
    uintptr_t state; /* the interpreter's, for this thread */
    struct python_state checked;
    uint64_t frees_at_check; /* of flagged blocks */
    bool is_arena, is_probed;
    struct alias_trial {
        unsigned hits, misses, rest;
    } aliases;
    struct probe probe;
    struct call *gil_wait;
    struct cache_entry recent_sites[RECENT_SITES]; /* a small copy, which stays near the core */
    uint64_t places[MAX_STACK_DEPTH];
    char text[RECORDING_PATH_BYTES];
    struct python_frame frames[];
};

static inline bool scripts_are_wanted(void)
{
    return LOAD(&python.is_present) && recording.header->settings.frames == FRAMES_ALL;
}

/* Whether a new mapping is room for a script's small objects: for all of them, and not only the one
 * that happened to need it. */
static inline bool scripts_map_arena(size_t bytes, const struct unwind_origin *origin)
{
    return scripts_are_wanted() && bytes == python_arena_bytes() &&
           memory_holds(python.module, origin->pc);
}

/* Call when code has been unloaded, which may have been the interpreter. */
static inline void scripts_check_presence(void)
{
    python_check_presence();
}

/* Looks for an interpreter among the modules that the program started with. */
void scripts_start(void);

/* Looks for one that was loaded later, in the module of this return address. */
void scripts_notice(uintptr_t address);

/* Returns the thread's, or NULL for lack of memory. */
struct script *scripts_of(struct thread *thread);

/* Takes the hash of the native walk from `origin`, and returns a key for the whole stack.
 * If the thread's cache lacks that, it is the script's `hash`, and its `walk` has the frames. */
uint64_t scripts_walk(struct thread *thread, const struct unwind_origin *origin, uint64_t hash,
                      enum script_moment moment);
