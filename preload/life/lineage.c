#include "preload/life/lineage.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

#include "preload/base/real.h"
#include "preload/base/strings.h"
#include "preload/calls/sampler.h"
#include "preload/calls/waits.h"
#include "preload/io/descriptors.h"
#include "preload/io/io.h"
#include "preload/life/halt.h"
#include "preload/life/thread_life.h"
#include "preload/process/environment.h"
#include "preload/process/first_run.h"
#include "preload/process/identity.h"
#include "preload/process/usage.h"
#include "preload/stacks/loader_lock.h"
#include "preload/thread/registry.h"
#include "preload/thread/vfork_child.h"

static void finish(struct call *call, int error)
{
    struct thread *thread = call_stop(call, error);
    if (thread) {
        ring_add(&thread->ring, &call->event);
        thread_leave(thread);
    }
}

/* A bare name stays bare: it may be looked up in PATH. */
static ref intern_program(struct thread *thread, int folder_fd, const char *path)
{
    if (!io_path_readable(path))
        return 0;
    ref name = vfork_child_calling() || (*path && !strchr(path, '/'))
                   ? REF_OTHER
                   : descriptors_resolve(thread, folder_fd, path);
    return name == REF_OTHER ? name_intern_essential(path, strnlen(path, RECORDING_PATH_BYTES))
                             : name;
}

ref child_expect(enum child_kind kind, const char *path)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return 0;
    ref child = identity_expect_child(kind == CHILD_COPY ? ORIGIN_FORK : ORIGIN_SPAWN,
                                      path ? intern_program(thread, AT_FDCWD, path) : 0);
    if (child)
        trail_leave_to(thread, recording_at(child));
    thread_leave(thread);
    return child;
}

void child_started(ref child, long pid)
{
    if (child && tracer.process)
        identity_child_started(child, pid > 0 ? (int32_t)pid : -1);
}

void child_begin(struct child_call *call, struct call_type *type, enum child_kind kind,
                 const char *path, const struct unwind_origin *origin)
{
    *call = (struct child_call){.kind = kind, .child = child_expect(kind, path)};
    if (call_enter(&call->call, type, EVENT_CHILD, origin)) {
        call->call.event.child = call->child;
        call_start(&call->call);
    }
    if (call->child && call->call.thread)
        ((struct recorded_process *)recording_at(call->child))->started_by = call->call.event.stack;
    if (call->child) /* inside the call's slice, so that its arrow points forwards */
        ((struct recorded_process *)recording_at(call->child))->start = clock_ticks();
    if (kind == CHILD_COPY)
        identity_forking_child = call->child;
}

void child_runs(const struct child_call *call)
{
    /* The parent may never get to say so. In another pid namespace there is no parent to see. */
    long pid =
        call->child && !vfork_child_calling() && SYS(getppid) == tracer.pid ? SYS(getpid) : 0;
    if (pid > 0)
        child_started(call->child, pid);
    vfork_child_start(call->child);
}

void child_end(struct child_call *call, long result)
{
    identity_forking_child = 0;
    child_started(call->child, result);
    finish(&call->call, result < 0 ? (int)-result : 0);
}

/* It costs what a few dozen children save, so only a process that has forked as often does it. */
static void prepare_for_children(void)
{
    enum { MANY_FORKS = 24 };
    static uint32_t forks;
    if (!single_threaded() || forks == MANY_FORKS || ++forks < MANY_FORKS)
        return;
    real_find_ahead();
    strings_find_ahead();
}

void fork_begin(struct child_call *call, struct call_type *type, const struct unwind_origin *origin)
{
    prepare_for_children();
    child_begin(call, type, CHILD_COPY, NULL, origin);
    call->in_handler = handler_fork_begin(origin);
    loader_lock_before_fork();
}

void fork_end(struct child_call *call, long result)
{
    loader_lock_after_fork(result == 0);
    bool may_start = handler_fork_end(call->in_handler, result == 0);
    if (result != 0)
        child_end(call, result);
    else if (may_start)
        thread_after_fork();
}

void child_wait_end(struct call *call, int error, int pid, int wait_status)
{
    struct reaped_child child = {pid, .was_killed = WIFSIGNALED(wait_status)};
    if (pid && thread_ensure() && !image.clock_forbidden)
        child.exit = identity_child_reaped(pid, wait_status);
    wait_end_child(call, error, pid ? &child : NULL);
}

struct recorded_process *lineage_calling_process(void)
{
    if (!thread_ensure())
        return NULL;
    ref sharing_child = vfork_child_calling();
    if (sharing_child)
        return recording_find(sharing_child, sizeof(struct recorded_process));
    long pid = SYS(getpid);
    return pid < 0 || pid == tracer.pid ? tracer.process : NULL;
}

void exec_begin(struct call *call, struct call_type *type, int folder_fd, const char *path,
                char *const *environment, const struct unwind_origin *origin)
{
    call->thread = NULL;
    struct recorded_process *process = lineage_calling_process();
    if (process && process == tracer.process)
        halt_before_exec();
    struct thread *thread = process ? thread_enter() : NULL;
    if (!thread)
        return;
    process->exec_path = intern_program(thread, folder_fd, path);
    environment_note_preload(process, environment);
    trail_leave_to(thread, process);
    thread_leave(thread);
    if (process == tracer.process) {
        budget_note_end();
        usage_note_end(process);
        first_run_pass_on();
    }
    if (call_enter(call, type, EVENT_EXEC, origin)) {
        call->event.path = process->exec_path;
        call_start(call);
    }
    identity_note_end(process, RECORDED_EXEC, 0);
}

void exec_failed(struct call *call)
{
    struct recorded_process *process = lineage_calling_process();
    if (process && process == tracer.process)
        halt_after_exec();
    if (process && process->ending != RECORDED_EXIT)
        identity_note_end(process, RECORDED_ALIVE, 0);
    finish(call, errno);
}

struct thread *thread_call_begin(struct call *call, struct call_type *type,
                                 const struct unwind_origin *origin)
{
    static _Atomic uint32_t births;
    call->thread = NULL;
    struct thread *thread = thread_enter();
    if (!thread)
        return NULL;
    struct thread *created = thread_prepare(current);
    if (created)
        trail_hand_down(thread, created);
    thread_leave(thread);
    uint64_t birth = (uint64_t)tracer.process_ref << 32 | ++births;
    if (created)
        created->birth = birth;
    if (call_enter(call, type, EVENT_THREAD_CREATE, origin)) {
        call->event.birth = birth;
        call_start(call);
    }
    if (created)
        created->started_by = call->thread && call->event.stack ? call->event.stack : REF_OTHER;
    return created;
}

void thread_call_end(struct call *call, struct thread *created, const pthread_t *handle, int error)
{
    /* So that it can be named before it has run. */
    pthread_t unknown = 0;
    if (created && !error && !created->tid)
        atomic_compare_exchange_strong(&created->handle, &unknown, *handle);
    if (created && error)
        registry_retire(created);
    sampler_keep_handler();
    finish(call, error);
}
