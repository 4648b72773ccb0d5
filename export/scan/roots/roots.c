#include "export/scan/roots/roots.h"

#include <unistd.h>

#include "export/proc/files.h"

static void add_gaps(root_list *roots, const range_list *taken, struct root_range whole)
{
    for (struct range left = whole.range; ranges_next_gap(taken, &left, &whole.range);)
        VEC_PUSH(roots, whole);
}

root_list roots_list(struct graph *graph, const struct scan_guide *guide, const range_list *stacks)
{
    root_list roots = {0};
    range_list others = {0};
    ranges_merge(&graph->no_roots);
    VEC_EACH (range, &graph->no_roots)
        VEC_PUSH(&others, *range);
    VEC_EACH (range, stacks)
        VEC_PUSH(&others, *range);
    ranges_merge(&others);
    for (enum root_kind kind = ROOT_VARIABLE; kind <= ROOT_MAPPING; kind++)
        VEC_EACH (region, &graph->memory->regions)
            if (region->pages && region->kind != REGION_OURS &&
                (region->kind == REGION_VARIABLES) == (kind == ROOT_VARIABLE))
                add_gaps(&roots, &others,
                         (struct root_range){{region->start, region->end},
                                             kind,
                                             region->is_executable && kind == ROOT_MAPPING});
    /* The program, too, may mark memory to be wiped at a fork, as we do. */
    range_list wiped = tables_programs_wiped(graph->memory, guide);
    VEC_EACH (range, &wiped)
        add_gaps(&roots, &others, (struct root_range){*range, ROOT_MAPPING, false});
    VEC_FREE(&wiped);
    VEC_EACH (stack, stacks)
        add_gaps(&roots, &graph->no_roots, (struct root_range){*stack, ROOT_STACK, false});
    VEC_FREE(&others);
    return roots;
}

/* From each line that has `key`, takes the hexadecimal number after the next `separator`. */
static void read_words(const struct memory *memory, const char *file, const char *key,
                       char separator, word_list *words)
{
    char *line = NULL;
    FILE *facts = proc_open_stream(memory->thread, file);
    for (size_t capacity = 0; facts && getline(&line, &capacity, facts) > 0;) {
        const char *at = strstr(line, key);
        if (at && (at = strchr(at, separator)))
            VEC_PUSH(words, strtoull(at + 1, NULL, 16));
    }
    if (facts)
        fclose(facts);
    free(line);
}

word_list roots_in_kernel(const struct memory *memory)
{
    static const char wanted[] = "anon_inode:[eventpoll]";
    word_list words = {0};
    proc_list descriptors = proc_descriptors(memory->thread);
    VEC_EACH (fd, &descriptors) {
        char name[48], target[sizeof wanted];
        snprintf(name, sizeof name, "/proc/%d/fd/%d", memory->thread, *fd);
        if (readlink(name, target, sizeof target) != sizeof wanted - 1 ||
            memcmp(target, wanted, sizeof wanted - 1) != 0)
            continue;
        snprintf(name, sizeof name, "fdinfo/%d", *fd);
        read_words(memory, name, " data:", ':', &words);
    }
    VEC_FREE(&descriptors);
    read_words(memory, "timers", "signal:", '/', &words);
    return words;
}
