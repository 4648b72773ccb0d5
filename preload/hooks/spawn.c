/* Programs that libc starts without passing our hooks of fork and exec. Each has a record before it
 * exists, so that the watcher waits for it even if the root ends at once. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/calls/waits.h"
#include "preload/format/text.h"
#include "preload/format/values.h"
#include "preload/hooks/hook.h"
#include "preload/io/descriptors.h"
#include "preload/io/io.h"
#include "preload/life/lineage.h"
#include "preload/process/environment.h"

#define SHELL "/bin/sh"

struct spawn {
    __typeof__(&posix_spawn) real;
    struct call_type *type;
    bool gives_pidfd;
};

/* Returns 0 if that cannot be told. */
static pid_t pid_of_pidfd(int fd)
{
    char path[48], facts[160];
    struct text text = text_in(path, sizeof path);
    text_add(&text, "/proc/thread-self/fdinfo/");
    text_add_number(&text, fd, 10, 1);
    sys_read_file(path, facts, sizeof facts);
    const char *line = strstr(facts, "\nPid:\t"), *digits = line ? line + strlen("\nPid:\t") : "";
    int64_t pid = 0;
    value_parse_integer((struct span){digits, strcspn(digits, "\n")}, &pid);
    return pid > 0 ? (pid_t)pid : 0;
}

static ref note_preload(ref child, char *const *environment)
{
    environment_note_preload(child ? recording_at(child) : NULL, environment);
    return child;
}

static int traced_spawn(struct spawn spawn, int *result, const char *path,
                        const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const *arguments,
                        char *const *environment, const struct unwind_origin *origin)
{
    struct child_call call;
    child_begin(&call, spawn.type, CHILD_SPAWNED, path, origin);
    note_preload(call.child, environment);
    size_t count = environment_room_to_complete(environment);
    char *room[count];
    int own_result = -1, *place = result || spawn.gives_pidfd ? result : &own_result;
    int error = spawn.real(place, path, actions, attributes, arguments,
                           environment_complete(environment, room, count));
    long pid = error ? -error : place ? *place : 0;
    if (spawn.gives_pidfd && !error && place) {
        descriptors_opened(*place, 0, 0);
        pid = pid_of_pidfd(*place);
    }
    child_end(&call, pid);
    return error;
}

#define SPAWN(function, name, version, gives_pidfd)                                             \
    HOOK int function(int *result, const char *path, const posix_spawn_file_actions_t *actions, \
                      const posix_spawnattr_t *attributes, char *const arguments[],             \
                      char *const environment[])                                                \
    {                                                                                           \
        struct spawn spawn = {REAL_VERSION(posix_spawn, name, version), LINEAGE_TYPE(name),     \
                              gives_pidfd};                                                     \
        return traced_spawn(spawn, result, path, actions, attributes, arguments, environment,   \
                            CALLER);                                                            \
    }

#ifdef __x86_64__
SPAWN(versioned_spawn_old, "posix_spawn", "GLIBC_2.2.5", false)
SPAWN(versioned_spawnp_old, "posix_spawnp", "GLIBC_2.2.5", false)
SPAWN(versioned_spawn_new, "posix_spawn", "GLIBC_2.15", false)
SPAWN(versioned_spawnp_new, "posix_spawnp", "GLIBC_2.15", false)
EXPORT_VERSION(versioned_spawn_old, "posix_spawn@GLIBC_2.2.5");
EXPORT_VERSION(versioned_spawnp_old, "posix_spawnp@GLIBC_2.2.5");
EXPORT_VERSION(versioned_spawn_new, "posix_spawn@@GLIBC_2.15");
EXPORT_VERSION(versioned_spawnp_new, "posix_spawnp@@GLIBC_2.15");
#else
SPAWN(posix_spawn, "posix_spawn", NULL, false)
SPAWN(posix_spawnp, "posix_spawnp", NULL, false)
#endif

/* Not the default versions, so that a program which asks whether libc has them is not misled. */
SPAWN(versioned_spawn_with_pidfd, "pidfd_spawn", NULL, true)
SPAWN(versioned_spawnp_with_pidfd, "pidfd_spawnp", NULL, true)
EXPORT_VERSION(versioned_spawn_with_pidfd, "pidfd_spawn@GLIBC_2.39");
EXPORT_VERSION(versioned_spawnp_with_pidfd, "pidfd_spawnp@GLIBC_2.39");

HOOK int system(const char *command)
{
    ref shell = note_preload(child_expect(CHILD_SPAWNED, SHELL), environ);
    struct call call;
    wait_begin_child(&call, WAIT_TYPE("system"), 0, CALLER);
    int status = REAL(system)(command);
    wait_end_child(&call, status < 0 ? errno : 0, status < 0 ? NULL : &(struct reaped_child){0});
    if (shell && ((struct recorded_process *)recording_at(shell))->flags & EXEC_WITHOUT_PRELOAD)
        tracer_set_flag(UNSEEN_SYSTEM_COMMAND);
    child_started(shell, 0); /* it has ended, and left a record of its own if it was traced */
    return status;
}

/* glibc keeps the pid behind the stream and its table of functions. Returns 0 unless the kernel
 * agrees that this is a child of ours. */
static pid_t pid_of_command(FILE *stream)
{
    pid_t pid = *(const pid_t *)((const char *)(stream + 1) + sizeof(void *));
    siginfo_t info;
    return pid > 0 && SYS(waitid, P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 ? pid : 0;
}

HOOK FILE *popen(const char *command, const char *mode)
{
    ref shell = note_preload(child_expect(CHILD_SPAWNED, SHELL), environ);
    struct call call;
    wait_begin(&call, WAIT_TYPE("popen"), NULL, CALLER);
    FILE *stream = REAL(popen)(command, mode);
    wait_end(&call, stream ? 0 : errno);
    if (shell && call.thread)
        ((struct recorded_process *)recording_at(shell))->started_by = call.event.stack;
    if (shell)
        child_started(shell, stream ? pid_of_command(stream) : 0);
    if (stream) { /* libc has made a pipe, and a leak of it needs a stack */
        struct io_call io;
        io_begin_named(&io, IO_TYPE("pipe", CREATE), "pipe", CALLER);
        io_end_open(&io, stream->_fileno);
    }
    return stream;
}

HOOK int pclose(FILE *stream)
{
    struct call call;
    pid_t pid = thread_ensure() ? pid_of_command(stream) : 0;
    wait_begin_child(&call, WAIT_TYPE("pclose"), pid, CALLER);
    int fd = stream->_fileno;
    uint64_t mark = descriptors_mark(fd);
    int status = REAL(pclose)(stream);
    descriptors_closed_since(fd, mark);
    child_wait_end(&call, status < 0 ? errno : 0, status < 0 ? 0 : pid, status);
    return status;
}
