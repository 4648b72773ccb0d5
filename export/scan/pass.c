#include "export/scan/pass.h"

#include "export/scan/roots/disguised.h"
#include "export/scan/roots/kept_mappings.h"
#include "export/scan/roots/stacks.h"

enum scan_outcome pass_open(struct pass *pass, const struct recorded_process *process, pid_t pid,
                            const struct allocator *allocator)
{
    *pass = (struct pass){.marks.graph = &pass->graph,
                          .allocator = allocator,
                          .heap = {.graph = &pass->graph, .guide = &pass->guide}};
    return memory_open(&pass->memory, pid) &&
                   tables_open(&pass->memory, process->scan_guide, &pass->guide)
               ? SCAN_DONE
               : SCAN_REFUSED;
}

static void build_graph(struct pass *pass)
{
    struct memory *memory = &pass->memory;
    tracked_list blocks = tables_blocks(memory, &pass->guide);
    mapping_list mappings = tables_mappings(memory, &pass->guide);
    memory_find_pages(memory);
    graph_init(&pass->graph, memory, blocks, mappings);
    pass->streams = streams_unlink(memory, &pass->guide);
    VEC_EACH (stream, &pass->streams)
        stream->opener = tables_opener(memory, &pass->guide, stream->fd);
    pass->allocator->list_blocks(&pass->heap);
}

/* They keep no block alive, but may point into one: jemalloc has there the start of each gigabyte
 * that the thread has used lately. An ended thread's may be other memory by now. */
static void leave_out_allocators_locals(struct pass *pass, const thread_words_list *known)
{
    struct map runs = {0};
    VEC_EACH (thread, &pass->threads)
        *map_slot(&runs, thread->tid) = true;
    VEC_EACH (thread, known)
        if (thread->allocators_locals.start && map_get(&runs, thread->tid))
            VEC_PUSH(&pass->graph.no_roots, thread->allocators_locals);
    map_free(&runs);
}

static void mark_memory(struct marks *marks, const root_list *roots)
{
    VEC_EACH (root, roots) {
        marks_add_range(marks, root->range, root->kind);
        if (root == VEC_LAST(roots) || root[1].kind != root->kind)
            marks_follow(marks);
    }
}

static void mark_outside_memory(struct pass *pass, const thread_words_list *known,
                                uint64_t exit_frame)
{
    struct marks *marks = &pass->marks;
    VEC_EACH (thread, &pass->threads)
        for (int i = 0; i < ARGUMENT_REGISTERS; i++)
            marks_add_word(marks, thread->registers[i], ROOT_STACK);
    if (exit_frame)
        marks_add_range(marks, (struct range){exit_frame, exit_frame + sizeof(struct exit_frame)},
                        ROOT_STACK);
    VEC_EACH (thread, known) {
        marks_add_word(marks, thread->argument, ROOT_STACK);
        marks_add_word(marks, thread->signal_stack, ROOT_KERNEL);
    }
    word_list words = roots_in_kernel(&pass->memory);
    VEC_EACH (word, &words)
        marks_add_word(marks, *word, ROOT_KERNEL);
    VEC_FREE(&words);
    marks_follow(marks);
}

static void mark_doubtful(struct pass *pass)
{
    struct graph *graph = &pass->graph;
    for (uint32_t node = 0;
         pass->allocator->may_be_free && (node = graph_next_unmarked(graph, node));)
        if (!graph_has(graph, node, NODE_TRACKED) &&
            pass->allocator->may_be_free(&pass->heap, graph_range(graph, node)))
            marks_add(&pass->marks, node, (struct root){0, ROOT_STACK});
    marks_follow(&pass->marks);
}

/* The pointer that `new T[0]` leaves, just past a block of one word, may be the start of the next
 * block. Then there is no telling which of the two it is for. */
static void mark_empty_arrays(struct graph *graph)
{
    for (uint32_t node = 0;
         (node = graph_next_unmarked(graph, node)) && node < graph->nodes.count;) {
        struct range range = graph_range(graph, node);
        if (range.end - range.start == sizeof(uint64_t) &&
            graph_has(graph, node + 1, NODE_MARKED) &&
            graph_range(graph, node + 1).start == range.end &&
            !memory_word(graph->memory, range.start))
            graph_set(graph, node, NODE_MARKED);
    }
}

static void mark_streams(struct pass *pass)
{
    VEC_EACH (stream, &pass->streams)
        stream->is_dropped =
            !graph_has(&pass->graph, graph_find(&pass->graph, stream->address, false), NODE_MARKED);
    VEC_EACH (stream, &pass->streams)
        marks_add_word(&pass->marks, stream->address, ROOT_STREAM);
    marks_follow(&pass->marks);
}

static size_t count_lost(const struct graph *graph)
{
    size_t count = 0;
    for (uint32_t node = 0; (node = graph_next_unmarked(graph, node));)
        count++;
    return count;
}

/* Adds them to the roots. Returns whether the verdict on some block depends on them. */
static bool mark_possible_blocks(struct pass *pass, root_list *roots)
{
    if (!pass->heap.possible_blocks.count)
        return false;
    size_t lost = count_lost(&pass->graph);
    root_list more = {0};
    VEC_EACH (range, &pass->heap.possible_blocks) {
        VEC_PUSH(&more, (struct root_range){.range = *range, .kind = ROOT_STACK});
        VEC_PUSH(roots, *VEC_LAST(&more));
    }
    mark_memory(&pass->marks, &more);
    disguised_mark(&pass->marks, &more);
    VEC_FREE(&more);
    return count_lost(&pass->graph) != lost;
}

void pass_mark(struct pass *pass, uint64_t exit_frame, bool is_running)
{
    pass->heap.is_running = is_running;
    pass->heap.has_threads = pass->threads.count > 1;
    pass->marks.header_bytes = pass->heap.has_threads ? pass->allocator->header_bytes : 0;
    build_graph(pass);
    thread_words_list known = tables_threads(&pass->memory, &pass->guide);
    leave_out_allocators_locals(pass, &known);
    range_list stacks =
        stacks_trim(&pass->graph, &pass->threads, &known, memory_word(&pass->memory, exit_frame));
    root_list roots = roots_list(&pass->graph, &pass->guide, &stacks);
    mark_memory(&pass->marks, &roots);
    mark_outside_memory(pass, &known, exit_frame);
    mark_doubtful(pass);
    disguised_mark(&pass->marks, &roots);
    pass->is_undecided = mark_possible_blocks(pass, &roots);
    mark_streams(pass);
    kept_mappings_find(&pass->graph, &roots);
    mark_empty_arrays(&pass->graph);
    VEC_FREE(&known);
    VEC_FREE(&stacks);
    VEC_FREE(&roots);
}

void pass_close(struct pass *pass)
{
    if (pass->allocator && pass->allocator->close)
        pass->allocator->close(&pass->heap);
    memory_close(&pass->memory);
    marks_free(&pass->marks);
    graph_free(&pass->graph);
    VEC_FREE(&pass->heap.possible_blocks);
    VEC_FREE(&pass->threads);
    VEC_FREE(&pass->streams);
}
