/* Waiting for children. We want the status even if the program does not. */
#include <sys/resource.h>
#include <sys/wait.h>

#include "preload/calls/waits.h"
#include "preload/hooks/hook.h"
#include "preload/life/lineage.h"

static pid_t end_wait(struct call *call, pid_t pid, const int *status)
{
    bool has_ended = pid > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status));
    child_wait_end(call,
                   pid < 0 ? errno
                   : pid   ? 0
                           : WAIT_FOUND_NOTHING,
                   has_ended ? pid : 0, has_ended ? *status : 0);
    return pid;
}

HOOK pid_t wait(int *status)
{
    struct call call;
    int own_status = 0, *place = status ? status : &own_status;
    wait_begin_child(&call, WAIT_TYPE("wait"), 0, CALLER);
    return end_wait(&call, REAL(wait)(place), place);
}

HOOK pid_t waitpid(pid_t pid, int *status, int flags)
{
    struct call call;
    int own_status = 0, *place = status ? status : &own_status;
    wait_begin_child(&call, WAIT_TYPE("waitpid"), pid, CALLER);
    return end_wait(&call, REAL(waitpid)(pid, place, flags), place);
}

HOOK pid_t wait3(int *status, int flags, struct rusage *usage)
{
    struct call call;
    int own_status = 0, *place = status ? status : &own_status;
    wait_begin_child(&call, WAIT_TYPE("wait3"), 0, CALLER);
    return end_wait(&call, REAL(wait3)(place, flags, usage), place);
}

HOOK pid_t wait4(pid_t pid, int *status, int flags, struct rusage *usage)
{
    struct call call;
    int own_status = 0, *place = status ? status : &own_status;
    wait_begin_child(&call, WAIT_TYPE("wait4"), pid, CALLER);
    return end_wait(&call, REAL(wait4)(pid, place, flags, usage), place);
}

HOOK int waitid(idtype_t type, id_t id, siginfo_t *info, int flags)
{
    struct call call;
    wait_begin_child(&call, WAIT_TYPE("waitid"), type == P_PID ? (pid_t)id : 0, CALLER);
    int result = REAL(waitid)(type, id, info, flags);
    int code = result == 0 && info && info->si_pid ? info->si_code : 0;
    if (code == CLD_EXITED)
        child_wait_end(&call, 0, info->si_pid, W_EXITCODE(info->si_status, 0));
    else if (code == CLD_KILLED || code == CLD_DUMPED)
        child_wait_end(&call, 0, info->si_pid, W_EXITCODE(0, info->si_status));
    else
        child_wait_end(&call, result < 0 ? errno : info && !code ? WAIT_FOUND_NOTHING : 0, 0, 0);
    return result;
}
