#include "preload/process/identity.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "preload/base/real.h"
#include "preload/format/history.h"
#include "preload/format/launcher.h"
#include "preload/format/shared.h"
#include "preload/format/values.h"
#include "preload/process/command_line.h"
#include "preload/process/environment.h"
#include "preload/process/tracer.h"
#include "preload/process/usage.h"
#include "preload/recording/clock.h"
#include "preload/recording/names.h"

enum { POLLED_DESCRIPTORS = 64 };

__thread ref identity_forking_child;

/* The kernel's id for a thread's processor clock is its inverted tid above three bits. */
int32_t identity_tid_of(pthread_t thread)
{
    clockid_t clock;
    return thread && LIBC(pthread_getcpuclockid)(thread, &clock) == 0 ? ~(clock >> 3) : 0;
}

int32_t identity_own_id(long answer)
{
    return answer > 0 ? (int32_t)answer : identity_tid_of(pthread_self());
}

uint64_t identity_pid_namespace(void)
{
    char target[48];
    size_t length = sys_read_link("/proc/self/ns/pid", target, sizeof target);
    size_t prefix = strlen("pid:[");
    int64_t inode = 0;
    if (length > prefix)
        value_parse_integer((struct span){target + prefix, length - prefix - 1}, &inode);
    return inode;
}

uint64_t identity_proc_device(void)
{
    struct stat status;
    return SYS(newfstatat, AT_FDCWD, "/proc", &status, 0) == 0 ? status.st_dev : 0;
}

static int32_t outer_pid(const struct recorded_process *process)
{
    if (process->pid_namespace == recording.header->root_pid_namespace)
        return process->pid;
    char target[16];
    size_t length = sys_read_link("/proc/self", target, sizeof target);
    int64_t pid = 0;
    if (identity_proc_device() == recording.header->proc_device)
        value_parse_integer((struct span){target, length}, &pid);
    return (int32_t)pid;
}

static struct recorded_process *new_record(enum origin origin, ref parent, ref *where)
{
    struct recorded_process *process = recording_allocate_essential(sizeof *process, where);
    if (!process)
        return NULL;
    process->origin = origin;
    process->parent = parent;
    process->rank = -1;
    process->start = clock_ticks();
    process->heap_stamp.period = history_period(0, 0);
    const struct recorded_process *source = recording_find(parent, sizeof *source);
    if (source) {
        memcpy(process->name, source->name, sizeof process->name);
        memcpy(process->first_name, source->first_name, sizeof process->name);
        process->program = source->program;
        process->command_line = source->command_line;
        process->arguments_address = source->arguments_address;
        process->pid_namespace = source->pid_namespace;
        process->parent_pid = source->pid;
        process->rank = source->rank;
        process->scan_guide = source->scan_guide;
        process->flags = source->flags & (UNSEEN_MALLOC | UNSEEN_PYTHON_HEAP | UNSEEN_STDIO |
                                          UNSEEN_MODULES | ALLOCATOR_FLAGS | CATCHES_ONLY_TO_SCAN);
    }
    return process;
}

static uint64_t find_open_descriptors(void)
{
    struct pollfd polled[POLLED_DESCRIPTORS];
    for (int fd = 0; fd < POLLED_DESCRIPTORS; fd++)
        polled[fd] = (struct pollfd){.fd = fd};
    if (SYS(ppoll, polled, POLLED_DESCRIPTORS, &(struct timespec){0}) < 0)
        return 7;
    uint64_t open = 0;
    for (int fd = 0; fd < POLLED_DESCRIPTORS; fd++)
        open |= (uint64_t) !(polled[fd].revents & POLLNVAL) << fd;
    return open;
}

static void become(struct recorded_process *process, ref where)
{
    int32_t outer = outer_pid(process);
    if (outer)
        process->outer_pid = outer;
    tracer.inherited_descriptors = find_open_descriptors();
    int open_files = 0; /* popcount may be a call into a distant page */
    for (uint64_t left = tracer.inherited_descriptors; left; left &= left - 1)
        open_files++;
    process->open_files = process->start_open_files = open_files;
    tracer.pid = process->pid;
    tracer.process_ref = image.latest_process = where;
    SIGNAL_FENCE();
    tracer.process = recording_writer = process;
}

/* The root may be a launcher, or a task that starts one. The user's own word comes first. */
static int32_t own_rank(void)
{
    int32_t rank = (int32_t)launcher_rank(environment_current());
    const char *given = rank < 0 ? NULL : environment_get(environment_current(), "LIBTRACE_RANK");
    bool is_trees = rank == recording.header->launched_rank ||
                    (given && *given && recording.header->settings.rank >= 0);
    return is_trees ? -1 : rank;
}

static void name_program(struct recorded_process *process)
{
    memcpy(process->first_name, process->name, sizeof process->name);
    const char *path =
        process->name[sizeof process->name - 2] ? (char *)getauxval(AT_EXECFN) : NULL;
    const char *slash = path ? strrchr(path, '/') : NULL, *base = slash ? slash + 1 : path;
    if (base && strncmp(base, process->name, sizeof process->name - 1) == 0)
        process->program = name_intern_essential(base, strlen(base));
}

/* Both see one /proc, and have no pid but the one that it shows. That is cheaper to learn than
 * the namespace. */
static bool is_surely_in_roots_namespace(void)
{
    return image.start.has_one_pid && recording.header->root_has_one_pid &&
           identity_proc_device() == recording.header->proc_device;
}

/* Anybody may hold their other ends, so the watcher must not take a wait at one for a hang. */
static void note_outer_pipes(void)
{
    uint32_t *noted = recording.header->outer_pipes, count = 0;
    struct stat status;
    for (uint64_t left = tracer.inherited_descriptors; left && count < MAX_OUTER_PIPES;
         left &= left - 1)
        if (SYS(newfstatat, __builtin_ctzll(left), "", &status, AT_EMPTY_PATH) == 0 &&
            S_ISFIFO(status.st_mode))
            noted[count++] = (uint32_t)status.st_ino;
}

void identity_register_image(void)
{
    ref where;
    struct recorded_process *process = new_record(ORIGIN_IMAGE, 0, &where);
    if (!process) {
        recording.header->lost_processes++;
        return;
    }
    process->pid = identity_own_id(SYS(getpid));
    process->parent_pid = (int32_t)SYS(getppid);
    process->pid_namespace = is_surely_in_roots_namespace() ? 0 : identity_pid_namespace();
    if (!process->pid_namespace)
        process->pid_namespace = recording.header->root_pid_namespace;
    command_line_record(process);
    process->rank = own_rank();
    SYS(prctl, PR_GET_NAME, process->name);
    name_program(process);
    if (!image.heads_tree) /* a root does so once the watcher runs */
        usage_note_start(process);
    become(process, where);
    if (image.heads_tree)
        note_outer_pipes();
    recording_link(&recording.header->last_process, &process->next, where);
}

COLD void identity_register_late(void)
{
    ref where;
    struct recorded_process *process = new_record(ORIGIN_IMAGE, 0, &where);
    if (!process)
        return;
    process->pid = identity_own_id(SYS(getpid));
    process->pid_namespace = identity_pid_namespace();
    become(process, where);
    tracer.inherited_descriptors = 0;
}

const struct recorded_process *identity_before_exec(int searched)
{
    const struct recorded_process *own = tracer.process, *other = own;
    for (int left = searched; left && (other = recording_find(other->next, sizeof *other)); left--)
        if (other->pid == own->pid && other->pid_namespace == own->pid_namespace)
            return other->ending == RECORDED_EXIT || other->gone ? NULL : other;
    return NULL;
}

void identity_register_fork(void)
{
    ref where = identity_forking_child;
    identity_forking_child = 0;
    struct recorded_process *process = recording_find(where, sizeof *process);
    bool expected = process;
    if (!expected && !(process = new_record(ORIGIN_FORK, image.latest_process, &where))) {
        recording.header->lost_processes++;
        return;
    }
    /* Only the first process of a new namespace, and one that entered another, sees no parent. */
    uint64_t own_namespace = SYS(getppid) == 0 ? identity_pid_namespace() : 0;
    if (own_namespace)
        process->pid_namespace = own_namespace;
    process->pid = identity_own_id(SYS(getpid));
    uint64_t now = clock_ticks();
    tracer.fork_ticks = counted_since(process->start, now);
    process->start = now;
    usage_note_start(process);
    become(process, where);
    if (!expected)
        recording_link(&recording.header->last_process, &process->next, where);
}

ref identity_expect_child(enum origin origin, ref exec_path)
{
    ref where;
    struct recorded_process *child = new_record(origin, tracer.process_ref, &where);
    if (!child)
        return 0;
    child->exec_path = exec_path;
    recording_link(&recording.header->last_process, &child->next, where);
    return where;
}

void identity_child_started(ref child_ref, int32_t pid)
{
    struct recorded_process *child = recording_at(child_ref);
    int32_t unknown = 0;
    if (pid > 0 && tracer.process->pid_namespace == recording.header->root_pid_namespace)
        child->outer_pid = pid;
    atomic_compare_exchange_strong(&child->pid, &unknown, pid);
}

ref identity_child_reaped(int32_t pid, int wait_status)
{
    ref where;
    struct recorded_exit *end = recording_allocate(sizeof *end, &where);
    if (!end)
        return 0;
    *end =
        (struct recorded_exit){0, pid, wait_status, tracer.process->pid_namespace, clock_ticks()};
    recording_link(&recording.header->last_exit, &end->next, where);
    return where;
}

void identity_note_end(struct recorded_process *process, enum recorded_end end, int exit_code)
{
    if (process == tracer.process)
        command_line_look_for_title();
    process->end = end == RECORDED_ALIVE ? 0 : clock_ticks();
    process->exit_code = exit_code;
    process->ending = end;
}
