#include "export/attach/filters.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "export/attach/safe_point.h"
#include "export/proc/files.h"
#include "symbolize/base/memory.h"

enum { GET_FILTER = 0x420c };

typedef VEC(struct sock_fprog) filter_list;

/* What we and the loader call in the process, with arguments that achieve nothing. */
#define TRIAL(name, ...)   \
    {                      \
#name, SYS_##name, \
        {                  \
            __VA_ARGS__    \
        }                  \
    }
static const struct {
    const char *name;
    long number, arguments[6];
} loading_calls[] = {
    TRIAL(mmap, 0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1),
    TRIAL(mmap, 0, 0, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED | MAP_DENYWRITE, -1),
    TRIAL(mprotect, 0, 0, PROT_READ),
    TRIAL(mprotect, 0, 0, PROT_READ | PROT_WRITE),
    TRIAL(munmap, 0),
    TRIAL(brk, 0),
    TRIAL(memfd_create, 0, MFD_CLOEXEC),
    TRIAL(readlinkat, AT_FDCWD),
    TRIAL(openat, AT_FDCWD, 0, O_RDONLY | O_CLOEXEC),
    TRIAL(read, INT32_MAX),
    TRIAL(pread64, INT32_MAX),
    TRIAL(fstat, INT32_MAX),
    TRIAL(newfstatat, INT32_MAX, 0, 0, AT_EMPTY_PATH),
    TRIAL(fcntl, INT32_MAX, F_DUPFD_CLOEXEC),
    TRIAL(close, INT32_MAX),
    TRIAL(futex, 1, FUTEX_WAKE_PRIVATE),
    TRIAL(futex, 1, FUTEX_WAIT_PRIVATE),
};

/* The one that a child takes on, or NULL if ours are the process's. */
static const struct sock_fprog *on_trial;

static void take_on_filter(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    if (on_trial && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
                     prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, on_trial) != 0))
        _exit(1);
}

static long call_for_trial(long number, long a, long b, long c, long d, long e, long f)
{
    long result = syscall(number, a, b, c, d, e, f);
    if (number == SYS_clone && result == 0)
        take_on_filter();
    return result == -1 ? -errno : result;
}

static bool allows_loading(struct error *error)
{
    volatile size_t *reached =
        mmap(NULL, sizeof *reached, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = reached == MAP_FAILED ? -1 : fork();
    if (child < 0)
        return fail(error, "its seccomp filter cannot be tried out: %s", strerror(errno));
    if (child == 0) {
        take_on_filter();
        for (; *reached < ARRAY_SIZE(loading_calls); ++*reached) {
            const long *a = loading_calls[*reached].arguments;
            syscall(loading_calls[*reached].number, a[0], a[1], a[2], a[3], a[4], a[5]);
        }
        _exit(0);
    }
    waitpid(child, NULL, 0);
    size_t last = *reached;
    munmap((void *)reached, sizeof *reached);
    return last == ARRAY_SIZE(loading_calls) ||
           fail(error,
                "its seccomp filter would kill it for %s, which loading a library needs; allow "
                "that call, or start the program with `libtrace run`",
                loading_calls[last].name);
}

static bool try_one(const struct sock_fprog *filter, struct filters *filters, struct error *error)
{
    on_trial = filter;
    if (!allows_loading(error))
        return false;
    long result = fatal_calls_find(&filters->fatal_calls, call_for_trial);
    return !result ||
           fail(error, "its seccomp filter cannot be tried out: %s", strerror((int)-result));
}

static enum answer fetch_from(pid_t tid, enum disturbance allowed, void *context)
{
    filter_list *list = context;
    struct stopped stopped;
    (void)allowed;
    if (stopped_catch(&stopped, tid, -1) != 0)
        return ANSWER_NOT_HERE;
    for (long length; (length = syscall(SYS_ptrace, GET_FILTER, tid, list->count, NULL)) > 0;) {
        struct sock_filter *steps = xcalloc(length, sizeof *steps);
        syscall(SYS_ptrace, GET_FILTER, tid, list->count, steps);
        VEC_PUSH(list, (struct sock_fprog){length, steps});
    }
    stopped_release(&stopped);
    return ANSWER_TAKEN;
}

static bool count_filters(pid_t pid, int *count, struct error *error)
{
    proc_list threads = proc_threads(pid);
    bool is_first = true, agree = true;
    VEC_EACH (tid, &threads) {
        struct thread_status status;
        if (!status_read(*tid, &status) || !status.has_memory)
            continue;
        agree &= is_first || status.filters == *count;
        *count = status.filters;
        is_first = false;
    }
    VEC_FREE(&threads);
    return agree || fail(error, "its threads have different seccomp filters; start the program "
                                "with `libtrace run`");
}

bool filters_try(const struct target *target, struct filters *filters, struct error *error)
{
    *filters = (struct filters){0};
    if (!count_filters(target->pid, &filters->count, error))
        return false;
    if (!filters->count)
        return true;
    struct thread_status own;
    status_read(getpid(), &own);
    /* With as many as we have, it is in our container. A process with a filter may read none. */
    if (own.filters > 0 && own.filters == filters->count)
        return try_one(NULL, filters, error);
    filter_list list = {0};
    safe_point_offer_threads(target, fetch_from, &list);
    bool is_fine =
        list.count || fail(error, "it has a seccomp filter that we cannot read, and that "
                                  "might kill it; attach with sudo from the host, or "
                                  "start the program with `libtrace run`");
    VEC_EACH (filter, &list) {
        is_fine = is_fine && try_one(filter, filters, error);
        free(filter->filter);
    }
    VEC_FREE(&list);
    return is_fine;
}
