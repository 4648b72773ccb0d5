#include "export/attach/obstacles.h"

#include <linux/seccomp.h>
#include <unistd.h>

#include "export/attach/status.h"
#include "export/proc/files.h"

/* 0 without Yama. */
static int yama_scope(void)
{
    FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
    int digit = file ? fgetc(file) : '0';
    if (file)
        fclose(file);
    return digit - '0';
}

bool obstacles_explain_denial(pid_t pid, struct error *error)
{
    struct thread_status own, theirs;
    int scope = yama_scope();
    status_read(getpid(), &own);
    if (!status_read(proc_other_thread(pid), &theirs) || !theirs.has_memory)
        return fail(error, "it has ended");
    if (scope == 3)
        return fail(error, "Yama forbids all attaching until the next boot (kernel.yama."
                           "ptrace_scope is 3); start the program with `libtrace run`");
    if (own.may_trace_any)
        return fail(error,
                    "a security module, a seccomp filter or a user namespace denies us "
                    "ptrace; attach from the host, or start the program with `libtrace run`");
    if (geteuid() == 0)
        return fail(error, "we lack the capability CAP_SYS_PTRACE; attach from the host, or give "
                           "the container that capability");
    if (!theirs.has_our_ids)
        return fail(error, "it runs as another user or group (user %u); attach with sudo",
                    theirs.user);
    if (scope > 0)
        return fail(error,
                    "Yama lets only the superuser attach (kernel.yama.ptrace_scope is %d); attach "
                    "with sudo, or set that to 0",
                    scope);
    return fail(error, "it has more rights than we have, or is marked as not dumpable; attach "
                       "with sudo");
}

static bool check_thread(const struct thread_status *status, struct error *error)
{
    if (status->tracer)
        return fail(error, "process %d is debugging it; detach that first", status->tracer);
    if (status->state == 'T')
        return fail(error, "it is stopped; continue it with SIGCONT first");
    if (status->seccomp_mode == SECCOMP_MODE_STRICT)
        return fail(error, "it is in strict seccomp mode, where loading a library is fatal; start "
                           "the program with `libtrace run`");
    if (status->has_shadow_stack)
        return fail(error, "it has a shadow stack, so no call can be made in it; start the "
                           "program with `libtrace run`");
    return true;
}

/* The process and the watcher both put times into the recording. */
static bool shares_our_clocks(pid_t pid)
{
    char ours[128], theirs[128];
    return !proc_read(getpid(), "timens_offsets", ours, sizeof ours) ||
           !proc_read(pid, "timens_offsets", theirs, sizeof theirs) || strcmp(ours, theirs) == 0;
}

bool obstacles_check(pid_t pid, struct error *error)
{
    if (!shares_our_clocks(pid))
        return fail(error,
                    "its clocks are set apart from ours; attach under `nsenter --time -t %d`", pid);
    proc_list threads = proc_threads(pid);
    bool is_fine = true, has_memory = false;
    VEC_EACH (tid, &threads) {
        struct thread_status status;
        if (is_fine && status_read(*tid, &status)) {
            is_fine = check_thread(&status, error);
            has_memory |= status.has_memory;
        }
    }
    VEC_FREE(&threads);
    return is_fine && (has_memory || fail(error, "it has ended, or is a thread of the kernel"));
}
