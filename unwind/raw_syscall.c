#include "unwind/raw_syscall.h"

#include "unwind/unwind.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>

static unwind_system_caller *_Atomic caller = raw_syscall;

void unwind_route_system_calls(unwind_system_caller *route)
{
    caller = route;
}

long unwind_system_call(long number, long a, long b, long c, long d)
{
    return atomic_load_explicit(&caller, memory_order_relaxed)(number, a, b, c, d, 0, 0);
}

static bool probes_with_futex;

void unwind_probe_with_futex(void)
{
    probes_with_futex = true;
}

bool unwind_page_readable(uintptr_t address)
{
    enum { NO_SUCH_OPERATION = -1, KERNEL_SIGSET_BYTES = _NSIG / 8 };
    uintptr_t set = address & -(uintptr_t)KERNEL_SIGSET_BYTES;
    if (!set)
        return false;
    if (probes_with_futex) { /* it compares the word, and then moves no waiter */
        long result = caller(SYS_futex, (long)set, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, (long)set, 0);
        return result == 0 || result == -EAGAIN;
    }
    /* The kernel copies the set in, or fails with EFAULT, before it looks at the operation. */
    return unwind_system_call(SYS_rt_sigprocmask, NO_SUCH_OPERATION, (long)set, 0,
                              KERNEL_SIGSET_BYTES) == -EINVAL;
}

#if !defined(__x86_64__) && !defined(__aarch64__)
long raw_syscall_through_libc(long number, long a, long b, long c, long d, long e, long f)
{
    static long (*_Atomic libc_syscall)(long, ...);
    int saved_errno = errno;
    if (!libc_syscall)
        libc_syscall = dlsym(RTLD_NEXT, "syscall");
    long result = libc_syscall(number, a, b, c, d, e, f);
    if (result == -1)
        result = -errno;
    errno = saved_errno;
    return result;
}
#endif
