#include "export/scan/roots/stacks.h"

#include "symbolize/base/index.h"

enum {
    RED_ZONE_BYTES = 128,
    /* glibc keeps a thread's control block at the top of its stack. The head of its robust list
     * points to itself and has this after it, and the thread's id is two words before it. */
    ROBUST_OFFSET = -32,
    BYTES_BEFORE_ROBUST_LIST = 0x2e0,
    LINKS_BEFORE_ROBUST_LIST = 32,
    CONTROL_BLOCK_SEARCH_BYTES = 8192,
    TLS_ENTRY_BYTES = 16,
};

struct thread_stack {
    struct range range; /* up to its control block */
    uint64_t top;
    pid_t tid;
};

struct finder {
    struct graph *graph;
    VEC(struct thread_stack) stacks;
    struct map seen; /* by the head of a robust list */
};

/* Looks for a control block that starts in a range. After the robust list it has the start and the
 * size of the whole stack, side by side. Returns that start, or 0 if there is no new stack. */
static uint64_t find_stack(struct finder *finder, struct range range)
{
    struct window *window = &finder->graph->window;
    uint64_t head = 0, last = 0;
    for (uint64_t at = range.start; at < range.end; at += sizeof at) {
        uint64_t word = window_word(window, at, range.end), top = last + word;
        if (word == (uint64_t)ROBUST_OFFSET && last == at - sizeof at)
            head = last;
        else if (head && last && last < head - BYTES_BEFORE_ROBUST_LIST && word < top &&
                 top - at < 2 * CONTROL_BLOCK_SEARCH_BYTES &&
                 memory_region_at(window->memory, last)) {
            if ((*map_slot(&finder->seen, head))++)
                return 0;
            pid_t tid = (pid_t)window_word(window, head - 2 * sizeof head, range.end);
            VEC_PUSH(&finder->stacks,
                     (struct thread_stack){{last, head - BYTES_BEFORE_ROBUST_LIST}, top, tid});
            return last;
        }
        last = word;
    }
    return 0;
}

/* Without guard pages of their own, stacks are neighbours in one mapping. */
static void find_stacks_below(struct finder *finder, uint64_t top)
{
    while (top >= CONTROL_BLOCK_SEARCH_BYTES)
        top = find_stack(finder, (struct range){top - CONTROL_BLOCK_SEARCH_BYTES, top});
}

/* The block with the addresses of a thread's TLS, or 0. The control block points to its second
 * entry, and its first has the number of those after the second. */
static uint32_t find_tls_table(struct graph *graph, const struct thread_stack *stack)
{
    for (uint64_t at = stack->range.end; at < stack->top; at += sizeof at) {
        uint64_t start = window_word(&graph->window, at, stack->top) - TLS_ENTRY_BYTES;
        uint32_t node = range_has(graph->targets.span, start) ? graph_node_at(graph, start) : 0;
        if (!node)
            continue;
        uint64_t entries = nodes_bytes(&graph->nodes, node) / TLS_ENTRY_BYTES;
        uint64_t used = memory_word(graph->memory, start) + 2;
        return used > 2 && used <= entries && used > entries / 2 ? node : 0;
    }
    return 0;
}

/* A stack that the program supplied leaves libc's lists when its table is freed. */
static bool is_on_a_list(const struct memory *memory, const struct thread_stack *stack)
{
    uint64_t links = stack->range.end + BYTES_BEFORE_ROBUST_LIST - LINKS_BEFORE_ROBUST_LIST;
    return memory_word(memory, memory_word(memory, links) + sizeof links) == links;
}

/* libc keeps the TLS that plug-ins gave an ended thread until it uses the stack again. */
static void set_old_tls_aside(struct finder *finder)
{
    struct graph *graph = finder->graph;
    VEC_EACH (stack, &finder->stacks)
        if (stack->tid <= 0 && is_on_a_list(graph->memory, stack))
            for (EACH_EDGE(block, graph, find_tls_table(graph, stack)))
                graph_set_aside(graph, block);
}

/* A stack on which no thread is known to be is left whole, unless its thread has ended. */
static void trim(struct graph *graph, const thread_list *threads, const thread_words_list *known,
                 uint64_t exit_stack, const struct thread_stack *stack)
{
    uint64_t end = stack->tid > 0 ? stack->range.start : stack->range.end;
    VEC_EACH (thread, known)
        if (range_has(stack->range, thread->stopped_at))
            end = thread->stopped_at - RED_ZONE_BYTES;
    VEC_EACH (thread, threads)
        if (range_has(stack->range, thread->stack_pointer))
            end = thread->stack_pointer - RED_ZONE_BYTES;
    if (range_has(stack->range, exit_stack))
        end = exit_stack;
    VEC_PUSH(&graph->no_roots, (struct range){stack->range.start, end});
}

range_list stacks_trim(struct graph *graph, const thread_list *threads,
                       const thread_words_list *known, uint64_t exit_stack)
{
    struct finder finder = {.graph = graph};
    VEC_EACH (region, &graph->memory->regions)
        if (region->kind == REGION_OTHER && region->is_anonymous && region->pages)
            find_stacks_below(&finder, region->end);
    VEC_EACH (thread, known)
        if (thread->handle)
            find_stacks_below(
                &finder,
                find_stack(&finder, (struct range){thread->handle,
                                                   thread->handle + CONTROL_BLOCK_SEARCH_BYTES}));
    set_old_tls_aside(&finder);
    VEC_EACH (region, &graph->memory->regions)
        if (region->kind == REGION_STACK)
            VEC_PUSH(&finder.stacks, (struct thread_stack){{region->start, region->end},
                                                           region->end,
                                                           graph->memory->thread});
    /* Samples leave old registers on our signal stacks. At an exit, only a thread that has stopped
     * on its own still needs it. */
    VEC_EACH (thread, known)
        if (thread->own_stack.start)
            VEC_PUSH(&finder.stacks,
                     (struct thread_stack){thread->own_stack, thread->own_stack.end,
                                           !exit_stack || thread->stopped_at ? graph->memory->thread
                                                                             : 0});
    range_list stacks = {0};
    VEC_EACH (stack, &finder.stacks) {
        trim(graph, threads, known, exit_stack, stack);
        VEC_PUSH(&stacks, (struct range){stack->range.start, stack->top});
    }
    ranges_merge(&stacks);
    VEC_FREE(&finder.stacks);
    map_free(&finder.seen);
    return stacks;
}
