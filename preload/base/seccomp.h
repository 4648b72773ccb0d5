/* The program's own seccomp filters. A call that they forbid may be fatal, so the library runs each
 * filter itself before it makes one, and does without what would not be allowed. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether there is any filter. */
extern bool seccomp_confined;

/* Copies a filter that is about to be installed. Returns a mark for seccomp_forget_since. */
size_t seccomp_add(const struct sock_filter *program, size_t length);
void seccomp_forget_since(size_t mark);

/* How many the kernel says this thread has. It needs only calls that the loader makes too. */
#define SECCOMP_UNKNOWN UINT32_MAX
uint32_t seccomp_count_filters(void);

/* Makes the system call if every filter allows it, and returns -EPERM if not. */
long seccomp_checked_call(long number, long a, long b, long c, long d, long e, long f);
