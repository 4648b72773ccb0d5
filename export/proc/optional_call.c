#include "export/proc/optional_call.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "export/proc/files.h"
#include "preload/format/fatal_calls.h"

static struct fatal_calls fatal_calls;

static long call_kernel(long number, long a, long b, long c, long d, long e, long f)
{
    long result = syscall(number, a, b, c, d, e, f);
    return result == -1 ? -errno : result;
}

static void try_filters(void)
{
    char status[8192];
    if (!proc_is_ours() || !proc_read(getpid(), "status", status, sizeof status) ||
        !strstr(status, "\nSeccomp:\t0"))
        fatal_calls_find(&fatal_calls, call_kernel);
}

static bool is_allowed(long number, const long arguments[6])
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, try_filters);
    return !fatal_calls_include(&fatal_calls, number, arguments);
}

bool optional_call_allows_madvise(void)
{
    return is_allowed(SYS_madvise, (long[6]){0, 0, MADV_DONTNEED}) &&
           is_allowed(SYS_madvise, (long[6]){0, 0, MADV_GUARD_INSTALL});
}

long optional_call(long number, const long arguments[6])
{
    const long *a = arguments;
    if (is_allowed(number, a))
        return syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    errno = ENOSYS;
    return -1;
}
