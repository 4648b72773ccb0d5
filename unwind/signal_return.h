/* Runs a function between a signal handler's return and the code that the signal interrupted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What the signal's frame held. */
struct signal_return {
    uintptr_t frame, pc, sp, argument;
    uint64_t mask;
};

/* It runs with all signals blocked, and must end with signal_return_resume(). */
typedef void signal_return_function(struct signal_return *saved);

/* `frame` is from unwind_find_signal_frame(). Returns false where this cannot be done. */
bool signal_return_divert(uintptr_t frame, signal_return_function *function,
                          struct signal_return *saved);

bool signal_return_is_diverted(uintptr_t frame, signal_return_function *function);

_Noreturn void signal_return_resume(const struct signal_return *saved);
