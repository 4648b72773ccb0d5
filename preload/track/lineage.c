#include "preload/track/lineage.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>

#include "preload/process/identity.h"
#include "preload/process/root.h"
#include "preload/track/descriptors.h"
#include "preload/track/io.h"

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
    if (current->vfork_child || (*path && !strchr(path, '/')))
        return name_intern_string(path);
    return descriptors_resolve(thread, folder_fd, path);
}

void child_begin(struct child_call *call, struct call_type *type, enum child_kind kind,
                 const char *path, const struct unwind_origin *origin)
{
    *call = (struct child_call){.kind = kind};
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    call->child = identity_expect_child(kind == CHILD_COPY ? ORIGIN_FORK : ORIGIN_SPAWN,
                                        path ? intern_program(thread, AT_FDCWD, path) : 0);
    thread_leave(thread);
    if (call_enter(&call->call, type, EVENT_CHILD, origin)) {
        call->call.event.object = call->child;
        call_start(&call->call);
    }
    if (call->child) /* inside the call's slice, so that its arrow points forwards */
        ((struct recorded_process *)recording_at(call->child))->start = clock_ticks();
    if (kind == CHILD_COPY)
        identity_forking_child = call->child;
    if (kind == CHILD_SHARING) {
        /* The heap is shared, so the child's blocks are ours. Its descriptors and calls are not. */
        call->outer_vfork_child = current->vfork_child;
        call->categories = current->categories;
        call->shared = true;
        current->vfork_child = call->child ? call->child : REF_OTHER;
        current->categories &= 1 << CATEGORY_HEAP;
    }
}

void child_end(struct child_call *call, long result)
{
    if (result == 0) {
        if (call->kind == CHILD_COPY)
            thread_after_fork();
        return;
    }
    identity_forking_child = 0;
    if (call->shared) {
        current->vfork_child = call->outer_vfork_child;
        current->categories = call->categories;
    }
    if (call->child)
        identity_child_started(call->child, result < 0 ? -1 : (int32_t)result);
    finish(&call->call, result < 0 ? (int)-result : 0);
}

void child_reaped(int pid, int wait_status)
{
    if (thread_ensure() && !image.clock_forbidden)
        identity_child_reaped(pid, wait_status);
}

/* The record of whoever is calling, which may be a child on our memory; or NULL. */
static struct recorded_process *calling_process(void)
{
    if (!thread_ensure())
        return NULL;
    if (current->vfork_child)
        return recording_find(current->vfork_child, sizeof(struct recorded_process));
    long pid = SYS(getpid);
    return pid < 0 || pid == tracer.pid ? tracer.process : NULL;
}

void exec_begin(struct call *call, struct call_type *type, int folder_fd, const char *path,
                const struct unwind_origin *origin)
{
    call->thread = NULL;
    struct recorded_process *process = calling_process();
    struct thread *thread = process ? thread_enter() : NULL;
    if (!thread)
        return;
    process->exec_path = intern_program(thread, folder_fd, path);
    thread_leave(thread);
    if (process == tracer.process)
        identity_note_usage();
    if (call_enter(call, type, EVENT_EXEC, origin)) {
        call->event.object = process->exec_path;
        call_start(call);
    }
    identity_note_end(process, RECORDED_EXEC, 0);
}

void exec_failed(struct call *call)
{
    struct recorded_process *process = calling_process();
    if (process)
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
    thread_leave(thread);
    uint64_t birth = (uint64_t)tracer.process_ref << 32 | ++births;
    if (created)
        created->birth = birth;
    if (call_enter(call, type, EVENT_THREAD_CREATE, origin)) {
        call->event.object = birth;
        call_start(call);
    }
    return created;
}

void thread_call_end(struct call *call, struct thread *created, const pthread_t *handle, int error)
{
    /* So that it can be named before it has run. */
    pthread_t unknown = 0;
    if (created && !error && !created->tid)
        atomic_compare_exchange_strong(&created->handle, &unknown, *handle);
    if (created && error)
        thread_withdraw(created);
    finish(call, error);
}

bool lineage_is_root(void)
{
    const struct recorded_process *own = tracer.process ? calling_process() : NULL;
    return own && own == tracer.process && tracer_is_root();
}

void lineage_exit(int status)
{
    /* In strict seccomp mode this call is fatal, but no more so than the exit itself. */
    if (image.clock_forbidden && SYS(prctl, PR_SET_TSC, PR_TSC_ENABLE) < 0)
        return;
    struct recorded_process *process = calling_process();
    if (!process)
        return;
    if (process == tracer.process)
        identity_note_usage();
    identity_note_end(process, RECORDED_EXIT, status & 0xff);
    if (process == tracer.process && tracer_is_root()) {
        thread_hide();
        root_wait_for_trace();
    }
}
