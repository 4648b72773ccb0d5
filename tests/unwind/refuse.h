/* For unwind_route_system_calls: what a sandbox that allows nothing would answer. */
#pragma once

#include <errno.h>

static inline long refuse_system_call(long number, long a, long b, long c, long d, long e, long f)
{
    (void)number, (void)a, (void)b, (void)c, (void)d, (void)e, (void)f;
    return -EPERM;
}
