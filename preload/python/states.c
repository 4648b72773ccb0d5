#include "preload/python/states.h"

enum { MAX_INTERPRETERS = 1024, FIRST_BYTES = 64 };

static bool is_interpreter(uintptr_t address, struct probe *probe)
{
    uintptr_t found = python.first_interpreter();
    for (int left = MAX_INTERPRETERS; left && probe_allows(probe, found, FIRST_BYTES); left--) {
        if (found == address)
            return true;
        found = python.next_interpreter(found);
    }
    return false;
}

bool python_state_check(struct python_state *state, uintptr_t address, struct probe *probe)
{
    *state = (struct python_state){0};
    if (!probe_allows(probe, address, FIRST_BYTES + python.layout.thread_id))
        return false;
    uintptr_t previous = PEEK(uintptr_t, address, STATE_PREVIOUS);
    uintptr_t interpreter = PEEK(uintptr_t, address, STATE_INTERPRETER);
    bool is_listed = is_interpreter(interpreter, probe) &&
                     (previous ? probe_allows(probe, previous, FIRST_BYTES) &&
                                     PEEK(uintptr_t, previous, STATE_NEXT) == address
                               : python.first_state(interpreter) == address);
    if (is_listed)
        *state = (struct python_state){address, previous, interpreter};
    return is_listed;
}
