#include "export/analysis/rules/io/file_table.h"

enum {
    MIN_REPEATS = 3,     /* a leak happens again on the same stack */
    MIN_LATER_OPENS = 8, /* after so many, the call that opened a file has finished with it */
    MAX_FILES_PER_REUSED = 8,
};

struct kept_file {
    uint64_t live, opened_ns, used_ns; /* the latest times */
    stack_id stack;
};

struct kept_files {
    struct map places; /* by path */
    VEC(struct kept_file) list;
};

static void gather(const struct subject *subject, const struct blame *blame,
                   const struct culprit *culprit, struct kept_files *files)
{
    for (EACH_SUSPECT(suspect, blame, culprit)) {
        const struct model_call_total *total = suspect->row;
        if (total->live)
            VEC_AT_KEY(&files->list, &files->places, total->object,
                       (struct kept_file){.stack = total->stack})
                ->live += total->live;
    }
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *total = *row;
        uint32_t place =
            total->category == CATEGORY_IO ? map_get(&files->places, total->object) : 0;
        if (!place || !files->list.items)
            continue;
        struct kept_file *file = &files->list.items[place - 1];
        raise_to(total->action == ACTION_OPEN ? &file->opened_ns : &file->used_ns, total->last_ns);
    }
}

static int by_opening(const void *left, const void *right)
{
    return COMPARE(((const struct kept_file *)left)->opened_ns,
                   ((const struct kept_file *)right)->opened_ns);
}

/* Sockets and pipes have no path of their own, so nothing is known of any one of them. */
static uint64_t count_pathless(const struct model *model, const struct blame *blame,
                               const struct culprit *culprit)
{
    uint64_t live = 0;
    for (EACH_SUSPECT(suspect, blame, culprit)) {
        const struct model_call_total *total = suspect->row;
        if (total->action != ACTION_OPEN || path_is_stream(model_string(model, total->object)))
            live += total->live;
    }
    return live;
}

/* A table has one descriptor for a file. It shows in that the program comes back to them, or in
 * that they were opened for as many reasons as there are files. */
bool is_file_table(const struct analysis *analysis, const struct subject *subject,
                   const struct blame *blame, const struct culprit *culprit, uint64_t least_leaked)
{
    if (count_pathless(analysis->model, blame, culprit) >= least_leaked)
        return false;
    struct kept_files files = {0};
    gather(subject, blame, culprit, &files);
    VEC_SORT(&files.list, by_opening);
    struct map by_stack = {0};
    VEC_EACH (file, &files.list)
        ++*map_slot(&by_stack, file->stack);
    uint64_t doubled = 0, repeated = 0, reused = 0;
    for (size_t i = 0; i < files.list.count; i++) {
        const struct kept_file *file = &files.list.items[i];
        if (file->live > 1)
            doubled += file->live;
        else if (i + MIN_LATER_OPENS < files.list.count &&
                 file->used_ns > file[MIN_LATER_OPENS].opened_ns)
            reused++;
        else
            repeated += map_get(&by_stack, file->stack) >= MIN_REPEATS;
    }
    bool comes_back = reused * MAX_FILES_PER_REUSED >= files.list.count;
    map_free(&by_stack);
    map_free(&files.places);
    VEC_FREE(&files.list);
    return doubled + (comes_back ? 0 : repeated) < least_leaked;
}
