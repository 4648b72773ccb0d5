#include "export/report/rollup.h"

#include "symbolize/base/memory.h"

static void add_io(struct io_sums *sums, const struct model_call_total *total)
{
    sums->calls += total->count;
    sums->errors += total->errors;
    sums->total_ns += total->total_ns;
    sums->still_open += total->live;
    if (total->action == ACTION_OPEN && total->count > total->errors) {
        sums->opens += total->count - total->errors;
    } else if (total->action == ACTION_READ) {
        sums->reads += total->count;
        sums->read_bytes += total->bytes;
    } else if (total->action == ACTION_WRITE) {
        sums->writes += total->count;
        sums->written_bytes += total->bytes;
    } else if (total->action == ACTION_SYNC) {
        sums->syncs += total->count;
        sums->sync_ns += total->total_ns;
    }
}

static void add_wait(struct wait_sums *sums, const struct model_call_total *total)
{
    sums->count += total->count;
    sums->total_ns += total->total_ns;
    if (total->max_ns > sums->max_ns)
        sums->max_ns = total->max_ns;
}

static void add_to_process(struct process_rollup *process, const struct model_call_total *total)
{
    if (total->category == CATEGORY_IO)
        add_io(&process->io, total);
    else if (total->category == CATEGORY_LOCK)
        add_wait(&process->lock_waits, total);
    else if (total->category == CATEGORY_WAIT)
        add_wait(&process->other_waits, total);
}

/* `rows` maps a path to its place in `files`, plus one. */
static void add_to_file(struct rollup *rollup, struct map *rows,
                        const struct model_call_total *total)
{
    uint32_t *row = map_slot(rows, total->object);
    if (!*row) {
        VEC_PUSH(&rollup->files, (struct file_rollup){.path = total->object});
        *row = rollup->files.count;
    }
    add_io(&rollup->files.items[*row - 1].io, total);
}

static void add_to_lock(struct rollup *rollup, struct map *rows,
                        const struct model_call_total *total)
{
    uint32_t *row = map_slot(rows, total->object);
    if (!*row) {
        VEC_PUSH(&rollup->locks, (struct lock_rollup){.lock = total->object});
        *row = rollup->locks.count;
    }
    add_wait(&rollup->locks.items[*row - 1].waits, total);
}

static int compare_files(const void *left, const void *right)
{
    const struct file_rollup *a = left, *b = right;
    int order =
        COMPARE(b->io.read_bytes + b->io.written_bytes, a->io.read_bytes + a->io.written_bytes);
    if (!order)
        order = COMPARE(b->io.calls, a->io.calls);
    return order ? order : COMPARE(a->path, b->path);
}

static int compare_locks(const void *left, const void *right)
{
    const struct lock_rollup *a = left, *b = right;
    int order = COMPARE(b->waits.total_ns, a->waits.total_ns);
    return order ? order : COMPARE(a->lock, b->lock);
}

void rollup_build(const struct model *model, struct rollup *rollup)
{
    *rollup = (struct rollup){0};
    struct process_rollup *processes = xcalloc(model->processes.count, sizeof *processes);
    rollup->processes.items = processes;
    rollup->processes.count = rollup->processes.capacity = model->processes.count;
    for (thread_id id = 1; id < model->threads.count; id++) {
        if (model->threads.items[id].is_track)
            continue;
        processes[model->threads.items[id].process].threads++;
        processes[0].threads++;
    }

    struct map file_rows = {0}, lock_rows = {0};
    for (size_t i = 0; i < model->totals.call_totals.count; i++) {
        const struct model_call_total *total = &model->totals.call_totals.items[i];
        add_to_process(&processes[total->process], total);
        add_to_process(&processes[0], total);
        if (total->object && total->category == CATEGORY_IO)
            add_to_file(rollup, &file_rows, total);
        else if (total->object && total->category == CATEGORY_LOCK)
            add_to_lock(rollup, &lock_rows, total);
    }
    map_free(&file_rows);
    map_free(&lock_rows);
    VEC_SORT(&rollup->files, compare_files);
    VEC_SORT(&rollup->locks, compare_locks);
}

void rollup_free(struct rollup *rollup)
{
    VEC_FREE(&rollup->files);
    VEC_FREE(&rollup->locks);
    VEC_FREE(&rollup->processes);
}
