#include "export/report/diff.h"

#include "export/report/overview.h"
#include "export/report/sites.h"
#include "symbolize/base/memory.h"

static struct diff_row *row_for(struct diff *diff, enum diff_group group, const char *name)
{
    string_id id = model_add_string(&diff->names, name);
    uint32_t *position = map_slot(&diff->positions, (uint64_t)id << 8 | group);
    if (!*position) {
        VEC_PUSH(&diff->rows, (struct diff_row){.group = group, .name = id, .place = id});
        *position = diff->rows.count;
    }
    return &diff->rows.items[*position - 1];
}

void diff_init(struct diff *diff)
{
    *diff = (struct diff){0};
    model_init(&diff->names);
    row_for(diff, DIFF_TOTAL, "");
}

static const struct site_source {
    enum category category;
    enum site_measure from;
    enum diff_measure to;
} site_sources[] = {
    {CATEGORY_HEAP, SITE_LEAKED_BYTES, DIFF_LEAKED_BYTES},
    {CATEGORY_HEAP, SITE_PEAK_BYTES, DIFF_PEAK_BYTES},
    {CATEGORY_HEAP, SITE_ALLOCATED_BYTES, DIFF_ALLOCATED_BYTES},
    {CATEGORY_HEAP, SITE_ALLOCATIONS, DIFF_ALLOCATIONS},
    {CATEGORY_MMAP, SITE_LIVE, DIFF_MAPPED_BYTES},
    {CATEGORY_IO, SITE_LIVE, DIFF_OPEN_DESCRIPTORS},
    {CATEGORY_IO, SITE_CALLS, DIFF_IO_CALLS},
    {CATEGORY_LOCK, SITE_TIME_NS, DIFF_LOCK_WAIT_NS},
};

/* An address means nothing in another run, so such a lock goes by its holder. */
static void add_unnamed_lock(struct diff *diff, enum diff_side side, const struct model *model,
                             const struct site *site)
{
    if (strncmp(model_string(model, site->object), "0x", 2) != 0)
        return;
    const char *holder = model_string(model, frame_function(model, site->frame));
    char *name = concat("unnamed, held by ", *holder ? holder : "[unknown]", NULL);
    row_for(diff, DIFF_LOCK, name)->values[DIFF_LOCK_WAIT_NS][side] += site->values[SITE_TIME_NS];
    free(name);
}

static void add_sites(struct diff *diff, enum diff_side side, const struct program *program,
                      enum category category)
{
    const struct model *model = program->model;
    struct sites sites = sites_build(program, NULL, category, BY_FUNCTION);
    VEC_EACH (site, &sites.list) {
        struct diff_row *row =
            row_for(diff, DIFF_SITE, model_string(model, frame_function(model, site->frame)));
        /* A function has a line for each kind of call; that of its memory is the one to show. */
        if (category == CATEGORY_HEAP || row->place == row->name)
            row->place = model_add_string(&diff->names, PLACE(model, site->frame, 0));
        row->estimated |= site->estimated;
        for (size_t i = 0; i < ARRAY_SIZE(site_sources); i++)
            if (site_sources[i].category == category)
                row->values[site_sources[i].to][side] += site->values[site_sources[i].from];
        if (category == CATEGORY_MMAP)
            diff->rows.items->values[DIFF_MAPPED_BYTES][side] += site->values[SITE_LIVE];
        else if (category == CATEGORY_LOCK)
            add_unnamed_lock(diff, side, model, site);
    }
    VEC_FREE(&sites.list);
}

static void add_io(struct diff_row *row, enum diff_side side, const struct io_sums *io)
{
    row->values[DIFF_IO_CALLS][side] += io->calls;
    row->values[DIFF_READ_BYTES][side] += io->read_bytes;
    row->values[DIFF_WRITTEN_BYTES][side] += io->written_bytes;
}

static void add_rollup(struct diff *diff, enum diff_side side, const struct model *model)
{
    struct rollup rollup;
    rollup_build(model, &rollup);
    VEC_EACH (file, &rollup.files)
        add_io(row_for(diff, DIFF_FILE, model_string(model, file->path)), side, &file->io);
    VEC_EACH (lock, &rollup.locks) {
        const char *name = model_string(model, lock->lock);
        if (strncmp(name, "0x", 2) != 0)
            row_for(diff, DIFF_LOCK, name)->values[DIFF_LOCK_WAIT_NS][side] += lock->waits.total_ns;
    }
    const struct process_rollup *all = rollup.processes.items;
    struct diff_row *totals = diff->rows.items;
    add_io(totals, side, &all->io);
    totals->values[DIFF_OPEN_DESCRIPTORS][side] = all->io.still_open;
    totals->values[DIFF_LOCK_WAIT_NS][side] = all->lock_waits.total_ns;
    rollup_free(&rollup);
}

void diff_add_run(struct diff *diff, enum diff_side side, const struct model *model)
{
    struct program program;
    program_init(&program, model);
    for (enum category category = CATEGORY_HEAP; category <= CATEGORY_LOCK; category++)
        add_sites(diff, side, &program, category);
    program_free(&program);
    add_rollup(diff, side, model);

    struct model_heap heap = overview_of(model, 0).heap;
    struct diff_row *totals = diff->rows.items;
    totals->values[DIFF_LEAKED_BYTES][side] = heap.leaked_bytes;
    totals->values[DIFF_PEAK_BYTES][side] = heap.peak_bytes;
    totals->values[DIFF_ALLOCATED_BYTES][side] = heap.allocated_bytes;
    totals->values[DIFF_ALLOCATIONS][side] = heap.allocations;
    totals->estimated |= heap.estimated;
    diff->heap_unseen |= heap.unseen;
    diff->partial |= model->run.partial;
}

void diff_free(struct diff *diff)
{
    model_free(&diff->names);
    VEC_FREE(&diff->rows);
    map_free(&diff->positions);
}
