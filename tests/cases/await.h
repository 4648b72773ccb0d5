/* Waits for a state of another thread or process. These pass no hook, so a trace does not show
 * them. */
#pragma once

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <time.h>

#include "tests/cases/case.h"
#include "unwind/raw_syscall.h"

static inline void pause_unseen(void)
{
    struct timespec moment = {0, 200000};
    raw_syscall(SYS_nanosleep, (long)&moment, 0, 0, 0, 0, 0);
}

#define AWAIT(condition) \
    while (!(condition)) \
    pause_unseen()

static inline pid_t own_tid(void)
{
    return (pid_t)raw_syscall(SYS_gettid, 0, 0, 0, 0, 0, 0);
}

/* Whether that thread, of any process, is blocked in the kernel. */
static inline int sleeps(pid_t tid)
{
    char path[64], stat[128] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", tid, tid);
    long fd = raw_syscall(SYS_openat, AT_FDCWD, (long)path, O_RDONLY, 0, 0, 0);
    CHECK(fd >= 0 && raw_syscall(SYS_read, fd, (long)stat, sizeof stat - 1, 0, 0, 0) > 0);
    raw_syscall(SYS_close, fd, 0, 0, 0, 0, 0);
    return strstr(stat, ") S ") != NULL;
}

/* How many threads are blocked on a lock, a semaphore or the like. The kernel counts them when it
 * is asked to move the waiters of each word to where they already are. */
static inline long waiters_in(const volatile void *object, size_t bytes)
{
    long count = 0;
    for (long word = (long)object; word < (long)object + (long)bytes; word += sizeof(int)) {
        count += raw_syscall(SYS_futex, word, FUTEX_REQUEUE_PRIVATE, 0, INT_MAX, word, 0);
        count += raw_syscall(SYS_futex, word, FUTEX_REQUEUE, 0, INT_MAX, word, 0);
    }
    return count;
}

#define WAITERS(object) waiters_in(&(object), sizeof(object))
