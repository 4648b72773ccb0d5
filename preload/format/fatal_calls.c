#include "preload/format/fatal_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/wait.h>

#include "preload/format/newer_linux.h"

/* As an int it is no descriptor, process or clock, and as a pointer it is no address. */
#define NOTHING ((1L << 62) | INT_MAX)

/* Filters often go by one argument. A trial stands for the calls in which that argument, under the
 * mask, has this value. */
struct trial {
    int16_t number, argument;
    uint32_t mask, value;
};

#define CALL(name)          \
    {                       \
        SYS_##name, 1, 0, 0 \
    }
#define CALL_GIVEN(name, argument, value) \
    {                                     \
        SYS_##name, argument, 0, value    \
    }
#define CALL_WITH(name, argument, value)        \
    {                                           \
        SYS_##name, argument, UINT32_MAX, value \
    }
#define OPENING(flags)                            \
    {                                             \
        SYS_openat, 2, O_ACCMODE | O_CREAT, flags \
    }
#define FUTEX(operation)                                  \
    {                                                     \
        SYS_futex, 1, (uint32_t)FUTEX_CMD_MASK, operation \
    }

/* Only append. The first two keep a child that is killed from dumping its core. */
/* clang-format off */
static const struct trial trials[] = {
    CALL(prlimit64), CALL_WITH(prctl, 0, PR_SET_DUMPABLE), CALL(wait4), CALL(waitid),
    CALL_WITH(prctl, 0, PR_GET_NAME), CALL_WITH(prctl, 0, PR_GET_CHILD_SUBREAPER),
    CALL_WITH(prctl, 0, PR_SET_PTRACER), CALL_WITH(prctl, 0, PR_SET_PDEATHSIG),
    CALL_WITH(prctl, 0, PR_SET_NAME),
    CALL_WITH(madvise, 2, MADV_WIPEONFORK), CALL_WITH(madvise, 2, MADV_KEEPONFORK),
    CALL_WITH(madvise, 2, MADV_DONTDUMP), CALL_WITH(madvise, 2, MADV_DONTNEED),
    CALL_WITH(madvise, 2, MADV_POPULATE_WRITE), CALL_WITH(madvise, 2, MADV_HUGEPAGE),
    CALL_WITH(madvise, 2, MADV_NOHUGEPAGE), CALL_WITH(madvise, 2, MADV_GUARD_INSTALL),
    CALL_WITH(madvise, 2, MADV_GUARD_REMOVE),
    FUTEX(FUTEX_WAIT), FUTEX(FUTEX_WAKE), FUTEX(FUTEX_WAKE_OP), FUTEX(FUTEX_CMP_REQUEUE),
    OPENING(O_RDONLY), OPENING(O_RDWR), OPENING(O_RDWR | O_CREAT),
    {SYS_mmap, 3, MAP_SHARED, 0}, {SYS_mmap, 3, MAP_SHARED, MAP_SHARED},
    CALL(mprotect), CALL(mremap), CALL(munmap),
    CALL(mlock), CALL(mlock2), CALL(mlockall), CALL(munlock), CALL(munlockall),
    CALL(read), CALL(pread64), CALL(pwrite64), CALL(writev), CALL(close), CALL(close_range),
    CALL_GIVEN(fcntl, 1, F_SETFD), CALL(flock), CALL(fallocate), CALL(ftruncate), CALL(fchmod),
    CALL(fchownat), CALL(unlinkat), CALL(faccessat), CALL(fstat), CALL(newfstatat), CALL(fstatfs),
    CALL(readlinkat), CALL(getcwd), CALL(getdents64), CALL_GIVEN(ppoll, 1, 1),
    CALL(getsockname), CALL(getpeername), CALL(getsockopt), CALL_GIVEN(shmctl, 1, IPC_STAT),
    CALL(getpid), CALL(getppid), CALL(gettid), CALL(geteuid), CALL(uname), CALL(getrandom),
    CALL(getrusage), CALL(clock_gettime), CALL(setsid), CALL(pidfd_open),
    CALL(kill), CALL(tgkill), CALL(rt_sigaction), CALL(rt_sigprocmask), CALL(rt_sigtimedwait),
    CALL(sigaltstack), CALL(timer_create), CALL(timer_settime), CALL(timer_delete),
#ifdef SYS_arch_prctl
    CALL(arch_prctl),
#endif
    CALL(process_vm_readv), CALL(rt_sigpending), CALL(mincore), CALL(statx), CALL(memfd_create),
};
/* clang-format on */

enum { TRIALS = sizeof trials / sizeof *trials, WORD_BITS = 32 };
_Static_assert(TRIALS <= sizeof((struct fatal_calls){0}.bits) * CHAR_BIT, "a bit for each");

static bool is_fatal(const struct fatal_calls *calls, unsigned index)
{
    return calls->bits[index / WORD_BITS] >> index % WORD_BITS & 1;
}

/* A form that was not tried goes with the worst of those that were. */
bool fatal_calls_include(const struct fatal_calls *calls, long number, const long arguments[6])
{
    bool any = false;
    for (unsigned i = 0; i < TRIALS; i++) {
        const struct trial *trial = &trials[i];
        if (trial->number != number)
            continue;
        if (!((arguments[trial->argument] ^ trial->value) & trial->mask))
            return is_fatal(calls, i);
        any |= is_fatal(calls, i);
    }
    return any;
}

static void try_all(const struct fatal_calls *calls, system_caller *call,
                    volatile unsigned *reached)
{
    static const struct rlimit no_core;
    for (unsigned i = 0; (*reached = i) < TRIALS; i++) {
        long a[6] = {NOTHING};
        a[trials[i].argument] = trials[i].value;
        if (is_fatal(calls, i))
            continue;
        if (trials[i].number == SYS_prlimit64)
            call(SYS_prlimit64, 0, RLIMIT_CORE, (long)&no_core, 0, 0, 0);
        else
            call(trials[i].number, a[0], a[1], a[2], a[3], a[4], a[5]);
    }
    call(SYS_exit_group, 0, 0, 0, 0, 0, 0);
}

static bool exists(system_caller *call, const char *path)
{
    long fd = call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0, 0, 0);
    if (fd >= 0)
        call(SYS_close, fd, 0, 0, 0, 0, 0);
    return fd != -ENOENT;
}

/* The first process of a new pid namespace takes that with it when it ends. */
static bool child_would_be_first(system_caller *call)
{
    return !exists(call, "/proc/self/ns/pid_for_children") && exists(call, "/proc/self/ns/pid");
}

/* The child has no exit signal, and memory of its own: before Linux 5.16 a fatal filter also kills
 * all that share it. CLONE_VFORK waits for its end without another call. */
static long run_children(struct fatal_calls *calls, system_caller *call, volatile unsigned *reached)
{
    int32_t children[TRIALS + 1];
    unsigned count = 0;
    long pid;
    do {
        if ((pid = call(SYS_clone, CLONE_VFORK, 0, 0, 0, 0, 0)) == 0)
            try_all(calls, call, reached);
        if (pid < 0)
            break;
        children[count++] = (int32_t)pid;
        if (*reached < TRIALS)
            calls->bits[*reached / WORD_BITS] |= 1u << *reached % WORD_BITS;
    } while (*reached < TRIALS && count <= TRIALS);
    while (count--)
        if (!fatal_calls_include(calls, SYS_wait4, (long[6]){0}))
            call(SYS_wait4, children[count], 0, __WALL, 0, 0, 0);
    return pid < 0 ? pid : 0;
}

long fatal_calls_find(struct fatal_calls *calls, system_caller *call)
{
    if (child_would_be_first(call))
        return -ECHILD;
    long shared = call(SYS_mmap, 0, sizeof(unsigned), PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared < 0)
        return shared;
    long result = run_children(calls, call, (unsigned *)shared);
    if (!fatal_calls_include(calls, SYS_munmap, (long[6]){0}))
        call(SYS_munmap, shared, sizeof(unsigned), 0, 0, 0, 0);
    calls->were_tried = true;
    /* A filter that answers a clone with an error is not of the kind that kills. */
    return result == -EPERM || result == -ENOSYS || result == -EINVAL ? 0 : result;
}
