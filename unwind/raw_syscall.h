/* System calls that pass no hook, are no cancellation point and leave errno alone. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

#if !defined(__x86_64__) && !defined(__aarch64__)
/* libc's own syscall(), past any hook. */
long raw_syscall_through_libc(long number, long a, long b, long c, long d, long e, long f);
#endif

/* Returns the kernel's result: a negative errno on failure. */
static inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#else
    return raw_syscall_through_libc(number, a, b, c, d, e, f);
#endif
}

/* The unwinder's own calls, which take the way that unwind_route_system_calls() has given. */
long unwind_system_call(long number, long a, long b, long c, long d);

/* Whether the page that holds `address` can be read, by a system call without effect. False too if
 * that call is refused. */
bool unwind_page_readable(uintptr_t address);
