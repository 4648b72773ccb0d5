#include "preload/life/ending.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "preload/base/latch.h"
#include "preload/base/private_signal.h"
#include "preload/base/real.h"
#include "preload/calls/budget.h"
#include "preload/format/scan_cost.h"
#include "preload/io/channels.h"
#include "preload/life/halt.h"
#include "preload/life/lineage.h"
#include "preload/life/scan_request.h"
#include "preload/process/identity.h"
#include "preload/process/root.h"
#include "preload/process/usage.h"

void __cxa_finalize(void *module);

static bool has_had_threads(void)
{
    return !single_threaded() || (tracer.detour & DETOUR_SHARED_TLS);
}

/* All that libc's exit would do after our handler, while other threads still run and so still
 * release its locks. A sanitizer may have registered a handler before ours. */
static void finish_libcs_work(void)
{
    if (has_had_threads())
        LIBC(__cxa_finalize)(NULL);
    scan_request_keep_buffers();
    LIBC(fcloseall)();
}

static void leave_stamps(void)
{
    struct thread *thread = current->state == THREAD_IDLE ? thread_enter() : NULL;
    if (!thread)
        return;
    wake_end_process(thread);
    channels_close_all(thread);
    thread_leave(thread);
}

/* Of threads that end the process at once, the first decides. `status` is as wait gives it. */
static bool decide_status(int *status)
{
    enum { DECIDED = 1 << 16 };
    uint32_t first = 0;
    if (atomic_compare_exchange_strong(&tracer.end_status, &first, DECIDED | *status))
        return true;
    *status = (int)(first & ~DECIDED);
    return false;
}

/* A signal must leave the same facts as if it had killed at once. */
static void note_own_end(int status)
{
    if (WIFSIGNALED(status)) {
        tracer.process->wait_status = status;
        tracer_set_flag(STATUS_KNOWN);
    } else {
        leave_stamps();
    }
    identity_note_end(tracer.process, RECORDED_EXIT, WEXITSTATUS(status));
    budget_note_end();
    usage_note_end(tracer.process);
}

/* If a debugger holds the signal back, the status is the one that a shell would give. */
static _Noreturn void end_with(int status)
{
    if (WIFSIGNALED(status)) {
        int number = WTERMSIG(status);
        SYS(rt_sigaction, number, &(struct kernel_action){0}, NULL, sizeof(uint64_t));
        long pid = SYS(getpid), tid = SYS(gettid);
        SYS(tgkill, pid, tid, number);
        signals_restore(~(1ull << (number - 1)));
        status = W_EXITCODE(128 + number, 0);
    }
    raw_syscall(SYS_exit_group, WEXITSTATUS(status), 0, 0, 0, 0, 0);
    __builtin_unreachable();
}

/* Untraced, no thread would outlive this moment by more than microseconds. If they cannot be
 * stopped we do not linger: there is no scan, and the root's trace comes moments later. */
static void linger(enum ending ending, int status, bool scans, const void *called)
{
    bool may_halt = has_had_threads() && ending != ENDING_INTERPOSED;
    if (ending == ENDING_EXIT)
        finish_libcs_work();
    signals_block();
    bool is_first = decide_status(&status), has_stalled = false;
    enum halt halt = may_halt ? halt_other_threads() : HALT_NONE;
    bool alone = halt == HALT_ALL || !halt_is_needed();
    if (is_first)
        note_own_end(status);
    thread_hide();
    if (scans && !alone)
        scan_request_forgo();
    else if (scans && is_first)
        has_stalled = !scan_request_make(called);
    else if (scans)
        scan_request_await();
    if (tracer_is_root())
        root_end(alone, has_stalled);
    if (halt != HALT_NONE || WIFSIGNALED(status))
        end_with(status);
}

void ending_by_signal(int number, const void *called, const ucontext_t *context)
{
    int status = W_EXITCODE(0, number);
    struct recorded_process *process = lineage_calling_process();
    if (process && process == tracer.process &&
        (scan_follows_signal(number) || tracer.end_status) && scan_request_is_due()) {
        halt_note_place(context);
        linger(ENDING_AT_ONCE, status, true, called);
    }
    end_with(status);
}

void ending_note(enum ending ending, int status, const void *called)
{
    /* In strict seccomp mode this call is fatal, but no more so than the exit itself. */
    if (image.clock_forbidden && SYS(prctl, PR_SET_TSC, PR_TSC_ENABLE) < 0)
        return;
    struct recorded_process *process = lineage_calling_process();
    status &= 0xff;
    if (process != tracer.process || !process) {
        if (process)
            identity_note_end(process, RECORDED_EXIT, status);
        return;
    }
    status = W_EXITCODE(status, 0);
    bool scans = scan_request_is_due();
    if (scans || tracer_is_root())
        linger(ending, status, scans, called);
    else if (decide_status(&status))
        note_own_end(status);
}
