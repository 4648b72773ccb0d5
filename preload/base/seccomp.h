/* The program's own seccomp filters. A call that they forbid may be fatal, so the library runs each
 * filter itself before it makes one, and does without what would not be allowed. A filter of any
 * thread counts for all. Lock-free and async-signal-safe. */
#pragma once

#include <linux/filter.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "preload/format/fatal_calls.h"

/* How many filters are in force. */
extern _Atomic uint32_t seccomp_confined;

/* Whether any has ever forbidden clock_gettime, which the vDSO may call without asking us. */
extern _Atomic bool seccomp_refuses_clock;

/* Copies a filter that is about to be installed, and returns its number for seccomp_remove. One
 * that is empty, or for which there is no room, forbids everything. */
unsigned seccomp_add(const struct sock_filter *program, size_t length);
void seccomp_remove(unsigned number);

/* What filters that we cannot read kill for. Only a starting program sets it. */
extern struct fatal_calls seccomp_fatal_calls;
void seccomp_set_fatal_calls(const struct fatal_calls *calls);

static inline bool seccomp_may_refuse(void)
{
    return seccomp_confined || fatal_calls_any(&seccomp_fatal_calls);
}

/* Whether every filter lets this call through. */
bool seccomp_allows(long number, const long arguments[6]);
