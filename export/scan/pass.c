#include "export/scan/pass.h"

#include <unistd.h>

#include "export/proc/files.h"
#include "symbolize/base/memory.h"

enum scan_outcome pass_open(struct pass *pass, const struct recorded_process *process, pid_t pid,
                            const struct allocator *allocator)
{
    *pass = (struct pass){.graph.memory = &pass->memory,
                          .allocator = allocator,
                          .heap = {.graph = &pass->graph,
                                   .guide = &pass->guide,
                                   .misses_frees = process->flags & UNSEEN_MODULES}};
    return memory_open(&pass->memory, pid) &&
                   tables_open(&pass->memory, process->scan_guide, &pass->guide)
               ? SCAN_DONE
               : SCAN_REFUSED;
}

/* In a running process, a block counts as tracked only if it was so before the copy and after. */
static void keep_unchanged(tracked_list *blocks, tracked_list later)
{
    size_t i = 0;
    VEC_EACH (tracked, blocks) {
        while (i < later.count && later.items[i].address < tracked->address)
            i++;
        if (i == later.count || memcmp(&later.items[i], tracked, sizeof *tracked) != 0)
            tracked->address = 0;
    }
    VEC_KEEP_IF(tracked, blocks, tracked->address);
    VEC_FREE(&later);
}

static void read_epoll_set(struct pass *pass, int fd)
{
    char name[32], *line = NULL;
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    FILE *facts = proc_open_stream(pass->memory.thread, name);
    for (size_t capacity = 0; facts && getline(&line, &capacity, facts) > 0;) {
        const char *data = strstr(line, " data: ");
        if (data)
            VEC_PUSH(&pass->kernels_words, strtoull(data + strlen(" data: "), NULL, 16));
    }
    if (facts)
        fclose(facts);
    free(line);
}

/* A connection's only pointer is often the one that the program gave to epoll. */
static void read_epoll_sets(struct pass *pass)
{
    static const char wanted[] = "anon_inode:[eventpoll]";
    proc_list descriptors = proc_descriptors(pass->memory.thread);
    VEC_EACH (fd, &descriptors) {
        char link[48], target[sizeof wanted];
        snprintf(link, sizeof link, "/proc/%d/fd/%d", pass->memory.thread, *fd);
        if (readlink(link, target, sizeof target) == sizeof wanted - 1 &&
            memcmp(target, wanted, sizeof wanted - 1) == 0)
            read_epoll_set(pass, *fd);
    }
    VEC_FREE(&descriptors);
}

bool pass_copy(struct pass *pass, bool is_running)
{
    struct graph *graph = &pass->graph;
    graph->blocks = tables_blocks(&pass->memory, &pass->guide);
    if (!memory_copy(&pass->memory))
        return false;
    if (is_running)
        keep_unchanged(&graph->blocks, tables_blocks(&pass->memory, &pass->guide));
    pass->mappings = tables_mappings(&pass->memory, &pass->guide);
    read_epoll_sets(pass);
    tables_thread_arguments(&pass->memory, &pass->guide, &pass->thread_arguments);
    pass->streams = streams_unlink(&pass->memory, &pass->guide);
    VEC_EACH (stream, &pass->streams)
        stream->opener = tables_opener(&pass->memory, &pass->guide, stream->fd);
    return true;
}

void pass_mark(struct pass *pass, uint64_t exit_frame)
{
    struct graph *graph = &pass->graph;
    pass->allocator->list_blocks(&pass->heap);
    graph_index(graph);
    pass->allocator->list_own_memory(&pass->heap);
    threads_trim_stacks(graph, &pass->threads, memory_word(&pass->memory, exit_frame));
    graph_mark_memory(graph);
    VEC_EACH (thread, &pass->threads)
        for (int i = 0; i < ARGUMENT_REGISTERS; i++)
            graph_mark_word(graph, thread->registers[i], ROOT_STACK);
    for (size_t at = 0; exit_frame && at < sizeof(struct exit_frame); at += sizeof(uint64_t))
        graph_mark_word(graph, memory_word(&pass->memory, exit_frame + at), ROOT_STACK);
    VEC_EACH (word, &pass->thread_arguments)
        graph_mark_word(graph, *word, ROOT_STACK);
    VEC_EACH (word, &pass->kernels_words)
        graph_mark_word(graph, *word, ROOT_KERNEL);
    VEC_EACH (stream, &pass->streams) {
        uint32_t node = graph_find(graph, stream->address);
        stream->is_dropped = node && !graph_node(graph, node)->root;
    }
    VEC_EACH (stream, &pass->streams)
        graph_mark_word(graph, stream->address, ROOT_STREAM);
}

void pass_close(struct pass *pass)
{
    memory_close(&pass->memory);
    graph_free(&pass->graph);
    VEC_FREE(&pass->threads);
    VEC_FREE(&pass->streams);
    VEC_FREE(&pass->mappings);
    VEC_FREE(&pass->kernels_words);
    VEC_FREE(&pass->thread_arguments);
}
