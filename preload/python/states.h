/* Whether a thread state can be believed. When one thread deletes a state that another has used,
 * the interpreter goes on giving that other thread the old address. */
#pragma once

#include <pthread.h>

#include "preload/python/probe.h"

/* A state as it was last found alive. Freeing it, or using its memory again, changes these. */
struct python_state {
    uintptr_t address, previous, interpreter;
};

/* Returns false, with `state` empty, unless an interpreter's list holds this address. */
bool python_state_check(struct python_state *state, uintptr_t address, struct probe *probe);

/* Its memory must not have been given back since the check. */
static inline bool python_state_is_unchanged(const struct python_state *state, uintptr_t address)
{
    return address == state->address &&
           PEEK(uintptr_t, address, STATE_PREVIOUS) == state->previous &&
           PEEK(uintptr_t, address, STATE_INTERPRETER) == state->interpreter;
}

/* Another thread's new state may have come to the address of a deleted one. */
static inline bool python_state_was_made_here(uintptr_t address)
{
    return python.layout.thread_id &&
           PEEK(pthread_t, address, python.layout.thread_id) == pthread_self();
}

/* Whether a thread that runs a script is always given the state that it runs in. */
static inline bool python_states_follow_threads(void)
{
    return python.layout.minor >= 12;
}
