/* Where a thread takes our signals under `--cpu` and `--leaks all`. Its own stack may be a
 * coroutine's, with no room for a signal, so it may have an alternate one: the program's if it
 * sets one, and else ours. */
#pragma once

#include "preload/thread/time_state.h"

/* Gives the calling thread ours, unless it has one. `thread_bytes` is the size of its ordinary
 * stack, or 0. */
void signal_stack_ensure(struct signal_stack *stack, size_t thread_bytes);

/* Turns the kernel's description of ours into that of none. */
void signal_stack_hide(const struct signal_stack *stack, stack_t *told);

/* Whether a sample fits, also on top of a handler of the program's that may be running there. */
bool signal_stack_has_room(const struct signal_stack *stack);

/* Call before the program sets a handler. Returns whether some stacks may now have no room. */
bool signal_stack_note_action(int number, const struct sigaction *action);

/* Returns the end of the mapping of ours that holds `address`, or 0. */
uintptr_t signal_stack_end_of_mapping(uintptr_t address);
