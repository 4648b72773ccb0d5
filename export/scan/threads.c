#include "export/scan/threads.h"

#include <unistd.h>

#include "export/proc/files.h"
#include "symbolize/base/memory.h"

enum {
    STOP_POLLS = 100,
    STOP_POLL_US = 200,
    RED_ZONE_BYTES = 128,
    /* glibc keeps a thread's control block at the top of its stack. The head of its robust list
     * points to itself and has this after it, and the thread's id is two words before it. */
    ROBUST_OFFSET = -32,
    BYTES_BEFORE_ROBUST_LIST = 0x2e0,
    CONTROL_BLOCK_SEARCH_BYTES = 8192,
};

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

struct thread_stack {
    struct range range; /* up to its control block */
    pid_t tid;
};

/* The block also has the start and the size of the whole stack, side by side. */
static bool find_thread_stack(const struct memory *memory, const struct region *region,
                              struct thread_stack *stack)
{
    uint64_t head = 0, bottom = 0;
    for (uint64_t at = region->end - 2 * sizeof at;
         !head && at > region->start && region->end - at < CONTROL_BLOCK_SEARCH_BYTES;
         at -= sizeof at) {
        const uint64_t *word = memory_in_region(memory, region, at);
        uint64_t next = word && *word ? memory_word(memory, at + sizeof at) : 0;
        if (next && *word + next == region->end)
            bottom = *word;
        if (next == (uint64_t)ROBUST_OFFSET && *word == at)
            head = at;
    }
    *stack = (struct thread_stack){
        {bottom > region->start ? bottom : region->start, head - BYTES_BEFORE_ROBUST_LIST},
        (pid_t)memory_word(memory, head - 2 * sizeof head)};
    return head && bottom && stack->range.start < stack->range.end;
}

/* A stack on which no thread is known to be is left whole, unless its thread has ended. */
static void trim(struct graph *graph, const thread_list *threads, uint64_t exit_stack,
                 struct thread_stack stack)
{
    uint64_t end = stack.tid > 0 ? stack.range.start : stack.range.end;
    VEC_EACH (thread, threads)
        if (thread->stack_pointer > stack.range.start && thread->stack_pointer < stack.range.end)
            end = thread->stack_pointer - RED_ZONE_BYTES;
    if (exit_stack > stack.range.start && exit_stack < stack.range.end)
        end = exit_stack;
    if (end > stack.range.start)
        VEC_PUSH(&graph->no_roots, (struct range){stack.range.start, end});
}

void threads_trim_stacks(struct graph *graph, const thread_list *threads, uint64_t exit_stack)
{
    VEC_EACH (region, &graph->memory->regions) {
        struct thread_stack stack = {{region->start, region->end}, graph->memory->thread};
        if (region->kind == REGION_OTHER && region->is_anonymous && region->before &&
            find_thread_stack(graph->memory, region, &stack))
            region->kind = REGION_STACK;
        if (region->kind == REGION_STACK)
            trim(graph, threads, exit_stack, stack);
    }
}
