/* Calls with which a program gives up rights, and ways of doing I/O that we cannot see. */
#include "preload/hooks/rights.h"

#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "preload/hooks/hook.h"
#include "preload/life/lineage.h"
#include "preload/life/sandbox.h"
#include "preload/process/ptracer.h"
#include "preload/thread/thread_name.h"

static long install_filter(long (*real)(const long *), const long *arguments, unsigned flags)
{
    int number =
        sandbox_before_filter((const void *)arguments[2], flags & SECCOMP_FILTER_FLAG_TSYNC);
    long result = real(arguments);
    sandbox_after_filter(number, result >= 0);
    return result;
}

long rights_prctl(long (*real)(const long *), const long *arguments)
{
    int option = (int)arguments[0];
    if (option == PR_SET_SECCOMP && arguments[1] == SECCOMP_MODE_FILTER)
        return install_filter(real, arguments, 0);
    if ((option == PR_SET_SECCOMP && arguments[1] == SECCOMP_MODE_STRICT) ||
        (option == PR_SET_TSC && arguments[1] == PR_TSC_SIGSEGV))
        sandbox_stop();
    /* This may start the process, which names the watcher: so it comes first. */
    struct recorded_process *chooser = option == PR_SET_PTRACER ? lineage_calling_process() : NULL;
    long result = real(arguments);
    if (result == 0)
        ptracer_note_choice(chooser);
    if (option == PR_SET_NAME && result == 0)
        thread_name_given(pthread_self(), (const char *)arguments[1]);
    return result;
}

long rights_seccomp(long (*real)(const long *), const long *arguments)
{
    if ((unsigned)arguments[0] == SECCOMP_SET_MODE_FILTER)
        return install_filter(real, arguments, arguments[1]);
    /* libseccomp probes the kernel with a flag that makes the call fail. */
    if ((unsigned)arguments[0] == SECCOMP_SET_MODE_STRICT && !(unsigned)arguments[1])
        sandbox_stop();
    return real(arguments);
}

static long real_prctl(const long *a)
{
    return REAL(prctl)((int)a[0], a[1], a[2], a[3], a[4]);
}

HOOK int prctl(int option, ...)
{
    long arguments[5] = {option};
    va_list rest;
    va_start(rest, option);
    for (int i = 1; i < 5; i++)
        arguments[i] = va_arg(rest, long);
    va_end(rest);
    return (int)rights_prctl(real_prctl, arguments);
}

WRAP(int, chroot, (const char *path), (path), sandbox_look_around(), )
WRAP(int, setuid, (uid_t user), (user), sandbox_hand_over(user), )
WRAP(int, setreuid, (uid_t real, uid_t user), (real, user), sandbox_hand_over(real), )
WRAP(int, setresuid, (uid_t real, uid_t user, uid_t saved), (real, user, saved),
     sandbox_hand_over(real), )

/* liburing makes its system calls without libc. */
#define RING_SETUP(name, ...) \
    WRAP(int, name, __VA_ARGS__, thread_ensure(), if (result >= 0) tracer_set_flag(UNSEEN_IO_URING))

RING_SETUP(io_uring_queue_init, (unsigned size, void *ring, unsigned flags), (size, ring, flags))
RING_SETUP(io_uring_queue_init_params, (unsigned size, void *ring, void *options),
           (size, ring, options))
