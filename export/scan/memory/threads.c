#include "export/scan/memory/threads.h"

#include <unistd.h>

#include "export/proc/files.h"
#include "symbolize/base/memory.h"

enum { STOP_POLLS = 100, STOP_POLL_US = 200 };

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
    VEC_EACH (thread, &threads)
        while (!read_call(memory->thread, thread) && polls-- > 0)
            usleep(STOP_POLL_US);
    return threads;
}
