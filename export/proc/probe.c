#include "export/proc/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "export/proc/clock.h"
#include "export/proc/files.h"
#include "export/proc/optional_call.h"
#include "preload/format/newer_linux.h"
#include "symbolize/base/text.h"

enum {
    STAT_PARENT = 4, /* fields of /proc/PID/stat, counted from 1 */
    STAT_MINOR_FAULTS = 10,
    STAT_CHILDRENS_FAULTS = 11,
    STAT_MAJOR_FAULTS = 12,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_ARGUMENTS = 48,
    STAT_EXIT_CODE = 52,
    START_SLACK_NS = 1000000000, /* a parent notes a child's start just before it happens */
    SPARED_DESCRIPTORS = 8,      /* with half of all, for modules and the trace */
};

/* The first version of the kernel's struct pidfd_info, which libc's headers may not have yet. */
struct exit_info {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t wait_status;
};
#define GET_INFO _IOWR(0xff, 11, struct exit_info)
#define INFO_EXIT (1u << 3)

static bool read_proc(pid_t pid, const char *name, char *text, size_t capacity)
{
    return proc_is_ours() && proc_read(pid, name, text, capacity);
}

struct status {
    char state;
    uint64_t fields[STAT_EXIT_CODE + 1];
};

static bool read_status(pid_t pid, struct status *status)
{
    char text[1280];
    char *rest = read_proc(pid, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    if (!rest || strlen(rest) < sizeof ") S")
        return false;
    status->state = rest[2];
    rest += strlen(") S");
    for (int field = 4; field <= STAT_EXIT_CODE; field++)
        status->fields[field] = strtoull(rest, &rest, 10);
    return true;
}

static bool is_zombie(const struct status *status)
{
    return status->state == 'Z' && status->fields[STAT_THREADS] <= 1;
}

bool probe_open(struct probe *probe, pid_t pid, uint64_t alive_at_ns)
{
    *probe = (struct probe){pid, (int)OPTIONAL_CALL(pidfd_open, pid, 0), 0};
    if (probe->pidfd < 0 && (errno == ESRCH || errno == EINVAL || errno == ENOENT))
        return false;
    if (probe->pidfd >= getdtablesize() / 2 - SPARED_DESCRIPTORS)
        probe_close(probe);
    struct status status;
    if (read_status(pid, &status))
        probe->start_time = status.fields[STAT_START];
    if (probe->start_time * (1000000000 / sysconf(_SC_CLK_TCK)) > alive_at_ns + START_SLACK_NS) {
        probe_close(probe);
        return false;
    }
    return true;
}

void probe_close(struct probe *probe)
{
    if (probe->pidfd >= 0)
        close(probe->pidfd);
    probe->pidfd = -1;
}

bool probe_has_ended(const struct probe *probe)
{
    if (probe->pidfd >= 0)
        return poll(&(struct pollfd){.fd = probe->pidfd, .events = POLLIN}, 1, 0) > 0;
    struct status status;
    if (!read_status(probe->pid, &status))
        return kill(probe->pid, 0) < 0 && errno == ESRCH;
    return is_zombie(&status) ||
           (probe->start_time && probe->start_time != status.fields[STAT_START]);
}

char probe_child_state(pid_t pid, pid_t parent)
{
    if (OPTIONAL_CALL(kill, pid, 0) < 0 && errno == ESRCH) /* the usual case, at less cost */
        return '\0';
    struct status status;
    bool is_child = read_status(pid, &status) && status.fields[STAT_PARENT] == (uint64_t)parent;
    return is_child ? status.state : '\0';
}

bool probe_wait_status(const struct probe *probe, int *wait_status)
{
    /* A zombie's code reads as 0 to anyone who may not trace it, nor read its namespaces. */
    struct status status;
    char guarded[40], target[40];
    snprintf(guarded, sizeof guarded, "/proc/%d/ns/pid", probe->pid);
    if (read_status(probe->pid, &status) && is_zombie(&status) &&
        (status.fields[STAT_EXIT_CODE] || readlink(guarded, target, sizeof target) > 0)) {
        *wait_status = (int)status.fields[STAT_EXIT_CODE];
        return true;
    }
    struct exit_info info = {.mask = INFO_EXIT};
    if (probe->pidfd < 0 || ioctl(probe->pidfd, GET_INFO, &info) != 0 || !(info.mask & INFO_EXIT))
        return false;
    *wait_status = info.wait_status;
    return true;
}

bool probe_command_line(const struct probe *probe, char *text, size_t capacity)
{
    return read_proc(probe->pid, "cmdline", text, capacity);
}

uint64_t probe_arguments_address(const struct probe *probe)
{
    struct status status;
    return read_status(probe->pid, &status) ? status.fields[STAT_ARGUMENTS] : 0;
}

uint64_t probe_page_faults(pid_t pid)
{
    struct status status;
    return read_status(pid, &status)
               ? status.fields[STAT_MINOR_FAULTS] + status.fields[STAT_MAJOR_FAULTS]
               : 0;
}

bool probe_has_reaped(pid_t pid)
{
    struct status status;
    return read_status(pid, &status) && status.fields[STAT_CHILDRENS_FAULTS];
}

/* The ids just below that of a process's exact clock count its ticks, and those outside the kernel.
 */
static double system_share(clockid_t exact)
{
    uint64_t user_ns = clock_ns(exact - 1), all_ns = clock_ns(exact - 2);
    return all_ns > user_ns ? (double)(all_ns - user_ns) / (double)all_ns : 0;
}

bool probe_thread(pid_t pid, pid_t tid, struct schedstat *stat)
{
    char name[40], text[80];
    snprintf(name, sizeof name, "task/%d/schedstat", tid);
    return read_proc(pid, name, text, sizeof text) && schedstat_parse(text, stat);
}

bool probe_usage(const struct probe *probe, struct usage *usage)
{
    char text[160], *rest = text;
    clockid_t clock;
    struct timespec cpu;
    if (!read_proc(probe->pid, "statm", text, sizeof text) ||
        (*text == '0' && !read_proc(proc_other_thread(probe->pid), "statm", text, sizeof text)) ||
        clock_getcpuclockid(probe->pid, &clock) || clock_gettime(clock, &cpu))
        return false;
    uint64_t pages = strtoull(rest, &rest, 10);
    usage->rss_bytes = strtoull(rest, &rest, 10) * getpagesize();
    usage->file_rss_bytes = strtoull(rest, &rest, 10) * getpagesize();
    usage->cpu_ns = cpu.tv_sec * 1000000000ull + cpu.tv_nsec;
    usage->system_ns = (uint64_t)((double)usage->cpu_ns * system_share(clock));
    return pages;
}

struct census probe_census(const struct probe *probe)
{
    struct census census = {0};
    char line[256];
    FILE *status = proc_is_ours() ? proc_open_stream(probe->pid, "status") : NULL;
    while (status && fgets(line, sizeof line, status)) {
        if (starts_with(line, "State:\t"))
            census.state = line[strlen("State:\t")];
        else if (starts_with(line, "Threads:"))
            census.threads = strtoull(line + strlen("Threads:"), NULL, 10);
        else if (starts_with(line, "SigCgt:"))
            census.caught_signals = strtoull(line + strlen("SigCgt:"), NULL, 16);
    }
    if (status)
        fclose(status);
    return census;
}

static bool is_same_file(pid_t pid, int fd, const struct stat *ours)
{
    struct stat theirs;
    return proc_stat_descriptor(pid, fd, &theirs) == 0
               ? theirs.st_dev == ours->st_dev && theirs.st_ino == ours->st_ino
               : errno == EACCES;
}

bool probe_shares_file(const struct probe *probe, int fd)
{
    struct stat ours;
    /* It is usually under the same number, which spares the list of a server's connections. */
    if (!proc_is_ours() || fstat(fd, &ours) != 0 || is_same_file(probe->pid, fd, &ours))
        return true;
    proc_list theirs = proc_descriptors(probe->pid);
    /* A main thread that has ended lists none, although the others still have theirs. */
    struct status status;
    bool shares = !theirs.count && (!read_status(probe->pid, &status) || status.state == 'Z');
    VEC_EACH (their_fd, &theirs)
        shares = shares || is_same_file(probe->pid, *their_fd, &ours);
    VEC_FREE(&theirs);
    return shares;
}
