/* Decides which addresses a walk may read.
 *
 * The thread's own stack stays mapped, so its bounds are found once. Any other stack (a
 * coroutine's, or an alternate signal stack) may be gone by the next walk, so its pages are probed
 * each time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct stack_bounds {
    uintptr_t low, high; /* of the thread's own stack, as far as it is known */
    uintptr_t floor;     /* `low` will never be found to be below this */
    uintptr_t page;      /* on another stack, and readable during this walk; or 0 */
};

/* For the calling thread; `stack_bytes` is as for unwind_state_attach(). */
void bounds_attach(struct stack_bounds *bounds, size_t stack_bytes);

/* Starts a walk from `sp`, which is outside the known part of the thread's own stack. */
void bounds_enter(struct stack_bounds *bounds, uintptr_t sp);

/* Reads a word of any stack. Returns false if that is not known to be safe. */
bool bounds_read(struct stack_bounds *bounds, uintptr_t address, uintptr_t *value);

/* Whether a whole word at `address` is on the thread's own stack. */
static inline bool bounds_hold(const struct stack_bounds *bounds, uintptr_t address)
{
    return address - bounds->low <= bounds->high - bounds->low - sizeof(uintptr_t);
}

/* Reads a word that is known to be mapped. It belongs to somebody else's frame. */
__attribute__((no_sanitize("address"))) static inline uintptr_t stack_word(uintptr_t address)
{
    typedef uintptr_t __attribute__((aligned(1), may_alias)) any_word;
    return *(const any_word *)address;
}
