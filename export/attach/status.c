#include "export/attach/status.h"

#include <linux/capability.h>
#include <unistd.h>

#include "export/proc/files.h"
#include "symbolize/base/text.h"

/* The real, the effective and the saved one. */
static bool ids_are(char *text, unsigned long id)
{
    for (int i = 0; i < 3; i++)
        if (strtoul(text, &text, 10) != id)
            return false;
    return true;
}

static void take_line(struct thread_status *status, const char *line, char *value)
{
    long number = strtol(value, NULL, 10);
    if (starts_with(line, "State:"))
        status->state = *value;
    else if (starts_with(line, "Tgid:"))
        status->process = (pid_t)number;
    else if (starts_with(line, "TracerPid:"))
        status->tracer = (pid_t)number;
    else if (starts_with(line, "Uid:"))
        status->has_our_ids = ids_are(value, geteuid()), status->user = (uid_t)number;
    else if (starts_with(line, "Gid:"))
        status->has_our_ids &= ids_are(value, getegid());
    else if (starts_with(line, "Threads:"))
        status->threads = (uint32_t)number;
    else if (starts_with(line, "SigCgt:"))
        status->caught_signals = strtoull(value, NULL, 16);
    else if (starts_with(line, "VmSize:"))
        status->has_memory = true;
    else if (starts_with(line, "CapEff:"))
        status->may_trace_any = strtoull(value, NULL, 16) >> CAP_SYS_PTRACE & 1;
    else if (starts_with(line, "Seccomp:"))
        status->seccomp_mode = (int)number, status->filters = number ? FILTERS_NOT_TOLD : 0;
    else if (starts_with(line, "Seccomp_filters:"))
        status->filters = (int)number;
    else if (starts_with(line, "x86_Thread_features:"))
        status->has_shadow_stack = strstr(value, "shstk");
}

bool status_read(pid_t tid, struct thread_status *status)
{
    *status = (struct thread_status){0};
    FILE *file = proc_open_stream(tid, "status");
    char *line = NULL;
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;)
        if (strchr(line, '\t'))
            take_line(status, line, strchr(line, '\t') + 1);
    if (file)
        fclose(file);
    free(line);
    return status->process;
}

struct system_call status_call(pid_t tid)
{
    char text[256], *at = text;
    if (!proc_read(tid, "syscall", text, sizeof text) || starts_with(text, "running"))
        return (struct system_call){.number = CALL_RUNS};
    struct system_call call = {.number = strtol(text, &at, 10)};
    for (int i = 0; i < 6 && call.number >= 0; i++)
        call.arguments[i] = strtoull(at, &at, 16);
    return call;
}
