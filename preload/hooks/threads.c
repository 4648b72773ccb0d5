/* The start and the names of threads, and jumps out of our hooks. */
#include <setjmp.h>
#include <threads.h>

#include "preload/calls/budget.h"
#include "preload/hooks/hook.h"
#include "preload/life/joinable.h"
#include "preload/life/lineage.h"
#include "preload/life/thread_life.h"
#include "preload/sync/openmp.h"
#include "preload/thread/thread_name.h"
#include "unwind/libunwind_walk.h"

static void start_recording(struct thread *thread)
{
    /* A sanitizer's start of the thread runs before ours, and its calls made us adopt the thread.
     */
    if (current->state == THREAD_IDLE)
        budget_end(current);
    if (stacks_walk_calls_out) {
        thread_hide();
        libunwind_prepare_thread();
    }
    thread_start(thread);
}

/* These end in a jump, and so leave no frame on the new thread's stack. */
static void *start_thread(void *state)
{
    struct thread *thread = state;
    start_recording(thread);
    return thread->routine(thread->argument);
}

static int start_c11_thread(void *state)
{
    struct thread *thread = state;
    start_recording(thread);
    return thread->c11_routine(thread->argument);
}

/* Without attributes, those of a fresh object give the default size. */
static size_t stack_bytes_of(const pthread_attr_t *attributes)
{
    pthread_attr_t defaults = {0};
    size_t bytes = 0;
    LIBC(pthread_attr_getstacksize)(attributes ? attributes : &defaults, &bytes);
    return bytes;
}

static bool is_detached(const pthread_attr_t *attributes)
{
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes)
        LIBC(pthread_attr_getdetachstate)(attributes, &state);
    return state == PTHREAD_CREATE_DETACHED;
}

HOOK int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                        void *(*routine)(void *), void *argument)
{
    struct call call;
    struct thread *thread = thread_call_begin(&call, LINEAGE_TYPE("pthread_create"), CALLER);
    if (thread) {
        thread->routine = routine;
        thread->argument = argument;
        thread->stack_bytes = stack_bytes_of(attributes);
        thread->is_born_detached = is_detached(attributes);
    }
    int error = REAL(pthread_create)(handle, attributes, thread ? start_thread : routine,
                                     thread ? thread : argument);
    thread_call_end(&call, thread, handle, error);
    if (thread && !error)
        openmp_note_thread((uintptr_t)routine);
    return error;
}

HOOK int thrd_create(thrd_t *handle, thrd_start_t routine, void *argument)
{
    struct call call;
    struct thread *thread = thread_call_begin(&call, LINEAGE_TYPE("thrd_create"), CALLER);
    if (thread) {
        thread->c11_routine = routine;
        thread->argument = argument;
        thread->stack_bytes = stack_bytes_of(NULL);
        thread->is_born_detached = false;
    }
    int result =
        REAL(thrd_create)(handle, thread ? start_c11_thread : routine, thread ? thread : argument);
    thread_call_end(&call, thread, handle, result == thrd_success ? 0 : EAGAIN);
    return result;
}

#define REAP(name, ...)                                       \
    WRAP_REAL(int, name, REAL_OR_ENOSYS(name), __VA_ARGS__, , \
              if (result == 0) joinable_note_reaped(handle))

REAP(pthread_detach, (pthread_t handle), (handle))
REAP(thrd_detach, (thrd_t handle), (handle))
REAP(pthread_tryjoin_np, (pthread_t handle, void **value), (handle, value))

WRAP(int, pthread_setname_np, (pthread_t handle, const char *name), (handle, name), ,
     if (result == 0) thread_name_given(handle, name))

#define JUMP(name)                                            \
    HOOK void name(struct __jmp_buf_tag target[1], int value) \
    {                                                         \
        jumps_note();                                         \
        REAL(name)(target, value);                            \
        __builtin_unreachable();                              \
    }

JUMP(longjmp)
JUMP(_longjmp)
JUMP(siglongjmp)
JUMP(__longjmp_chk)
