#include "export/scan/memory/threads.h"

#include <unistd.h>

#include "export/proc/files.h"
#include "export/proc/probe.h"
#include "symbolize/base/memory.h"

/* A thread that has run for so long without stopping never will. The other bound is for one that
 * gets no core. */
enum { MOST_RUNNING_NS = 20000000, STOP_POLLS = 10000, STOP_POLL_US = 200 };

/* The file has the call's number, its arguments, the stack pointer and the next instruction. */
static bool read_call(pid_t process, struct thread_view *thread)
{
    char name[32], text[256];
    snprintf(name, sizeof name, "task/%d/syscall", thread->tid);
    proc_read(process, name, text, sizeof text);
    if (*text < '0' || *text > '9')
        return *text != 'r'; /* "running" */
    char *rest;
    strtoull(text, &rest, 10);
    for (int i = 0; i < ARGUMENT_REGISTERS; i++)
        thread->registers[i] = strtoull(rest, &rest, 16);
    thread->stack_pointer = strtoull(rest, &rest, 16);
    thread->is_blocked = true;
    return true;
}

static void await_stop(pid_t process, struct thread_view *thread, uint64_t *ran_ns, int *polls)
{
    struct schedstat before = {0}, now;
    while (!read_call(process, thread) && *ran_ns < MOST_RUNNING_NS && (*polls)-- > 0) {
        if (!probe_thread(process, thread->tid, &now))
            now = (struct schedstat){before.running_ns + STOP_POLL_US * 1000ull, 0, 1};
        *ran_ns += before.slices ? now.running_ns - before.running_ns : 0;
        before = now;
        usleep(STOP_POLL_US);
    }
}

thread_list threads_list(const struct memory *memory, bool stopping)
{
    thread_list threads = {0};
    proc_list tids = proc_threads(memory->thread);
    VEC_EACH (tid, &tids)
        VEC_PUSH(&threads, (struct thread_view){.tid = *tid});
    VEC_FREE(&tids);
    if (stopping && threads.count == 1)
        return threads;
    int polls = stopping ? STOP_POLLS : 0;
    uint64_t ran_ns = 0;
    VEC_EACH (thread, &threads)
        await_stop(memory->thread, thread, &ran_ns, &polls);
    return threads;
}
