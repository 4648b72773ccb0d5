/* Walks the calling thread's Python frames. It needs no GIL: only this thread changes them, and
 * they keep their code alive. */
#pragma once

#include "preload/python/probe.h"

struct python_frame {
    uintptr_t code;
    uint64_t key;   /* stands for the code and the instruction, even once that memory is reused */
    int32_t offset; /* of the instruction, in bytes; negative before the first */
    /* The frames up to the next one with `is_entry` share a call of the evaluator. That one has an
     * address within the call's native frame, or 0 before 3.11. */
    bool is_entry;
    uintptr_t anchor;
};

struct python_walk {
    struct python_frame *frames; /* innermost first */
    unsigned capacity, count;
    bool truncated;
    uint64_t hash;
};

/* Fills in the walk, which is empty if the frames cannot be trusted. A probe is needed wherever the
 * interpreter may have been interrupted. The interpreter's module must stay loaded. */
void python_walk(struct python_walk *walk, uintptr_t thread_state, struct probe *probe);

/* A hash of the frames that reads no code object, and so stands for them only while their code
 * lives. The interpreter must not have been interrupted. */
uint64_t python_hash_addresses(uintptr_t thread_state, unsigned capacity);

/* Whether all of that code passes a test. */
bool python_all_code(uintptr_t thread_state, unsigned capacity, bool (*test)(uintptr_t code));
