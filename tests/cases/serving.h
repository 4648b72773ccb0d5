/* A server for the cases that attach, with attaching.sh at the other end. It talks to the script
 * through files, in calls that no hook sees. */
#pragma once

#include <poll.h>
#include <sys/prctl.h>

#include "tests/cases/await.h"

static inline int exists(const char *name)
{
    return raw_syscall(SYS_faccessat, AT_FDCWD, (long)name, F_OK, 0, 0, 0) == 0;
}

static inline void mark(const char *name)
{
    raw_syscall(SYS_mkdirat, AT_FDCWD, (long)name, 0777, 0, 0, 0);
}

static inline void be_ready(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    mark("ready");
}

/* The condition of the main loop. It counts the rounds that the script has asked for. */
static inline int serving(void)
{
    static long rounds;
    char wanted[16] = "";
    if (raw_syscall(SYS_readlinkat, AT_FDCWD, (long)"rounds", (long)wanted, 15, 0, 0) > 0 &&
        ++rounds > strtol(wanted, NULL, 10))
        rounds = raw_syscall(SYS_unlinkat, AT_FDCWD, (long)"rounds", 0, 0, 0, 0);
    return !exists("enough");
}
