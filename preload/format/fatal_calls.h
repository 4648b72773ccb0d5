/* The system calls of ours for which a seccomp filter kills.
 *
 * A filter that was there before us cannot be read. So a disposable child makes each call first,
 * with arguments that achieve nothing, and we do without those that it dies of. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct fatal_calls {
    uint32_t were_tried;
    uint32_t bits[4]; /* by the order of the table in fatal_calls.c */
};

/* Makes a system call, and returns its result or a negative errno. */
typedef long system_caller(long number, long a, long b, long c, long d, long e, long f);

/* Beside one clone, the caller itself makes only calls that the loader has made too, or that have
 * passed. Returns 0, or a negative errno if no child could be made. */
long fatal_calls_find(struct fatal_calls *calls, system_caller *call);

static inline bool fatal_calls_any(const struct fatal_calls *calls)
{
    return calls->bits[0] | calls->bits[1] | calls->bits[2] | calls->bits[3];
}

bool fatal_calls_include(const struct fatal_calls *calls, long number, const long arguments[6]);
