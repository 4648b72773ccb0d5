#include "export/report/diff.h"

#include <assert.h>

#include "export/analysis/coverage.h"
#include "export/model/range.h"
#include "export/report/rollup.h"
#include "export/report/sites.h"
#include "symbolize/base/memory.h"

static struct diff_row *row_for(struct diff *diff, enum diff_group group, const char *name)
{
    string_id id = model_add_string(&diff->names, name);
    return VEC_AT_KEY(&diff->rows, &diff->positions, (uint64_t)id << 8 | group,
                      (struct diff_row){.group = group, .name = id, .place = id});
}

void diff_init(struct diff *diff)
{
    *diff = (struct diff){0};
    model_init(&diff->names);
    MEASURES_EACH (measure, diff)
        VEC_PUSH(&diff->measures, *measure);
    assert(diff->measures.count <= MAX_DIFF_MEASURES);
    row_for(diff, DIFF_TOTAL, "");
}

static void add_amounts(const struct diff *diff, struct diff_row *row, enum diff_side side,
                        enum source source, const struct amounts *amounts)
{
    VEC_EACH (measure, &diff->measures)
        if (measure->source == source && (row->group == DIFF_TOTAL || measure->diff.by[row->group]))
            row->values[measure - diff->measures.items][side] +=
                amount_of(amounts, &measure->weight);
    if (source == SOURCE_HEAP)
        row->allocated_bytes += amounts->allocated_bytes;
    row->estimated |= amounts->estimated;
}

static bool is_address(const struct model *model, string_id lock)
{
    return strncmp(model_string(model, lock), "0x", 2) == 0;
}

static void add_sites(struct diff *diff, enum diff_side side, const struct program *program,
                      enum source source)
{
    const struct model *model = program->model;
    struct sites sites = sites_build(program, NULL, source, BY_FUNCTION);
    VEC_EACH (site, &sites.list) {
        const char *function = model_string(model, frame_function(model, site->frame));
        struct diff_row *row = row_for(diff, DIFF_SITE, function);
        /* A function has a line for each kind of call; that of its memory is the one to show. */
        if (source == SOURCE_HEAP || row->place == row->name)
            row->place = model_add_string(&diff->names, PLACE(model, site->frame, 0));
        add_amounts(diff, row, side, source, &site->sums);
        /* An address means nothing in another run, so such a lock goes by its holder. */
        if (source == SOURCE_LOCKS && is_address(model, site->object)) {
            char *name = concat("unnamed, held by ", *function ? function : "[unknown]", NULL);
            add_amounts(diff, row_for(diff, DIFF_LOCK, name), side, source, &site->sums);
            free(name);
        }
    }
    VEC_FREE(&sites.list);
}

void diff_add_run(struct diff *diff, enum diff_side side, const struct model *model)
{
    struct program program;
    struct rollup rollup;
    program_init(&program, model);
    rollup_build(model, &rollup);
    for (enum source source = 0; source < SOURCES; source++) {
        add_sites(diff, side, &program, source);
        add_amounts(diff, diff->rows.items, side, source, &rollup.processes->of[source]);
    }
    VEC_EACH (file, &rollup.files)
        add_amounts(diff, row_for(diff, DIFF_FILE, model_string(model, file->name)), side,
                    SOURCE_IO, &file->sums);
    VEC_EACH (lock, &rollup.locks)
        if (!is_address(model, lock->name))
            add_amounts(diff, row_for(diff, DIFF_LOCK, model_string(model, lock->name)), side,
                        SOURCE_LOCKS, &lock->sums);
    rollup_free(&rollup);
    program_free(&program);

    struct model_process all = {0};
    VEC_EACH (process, &model->processes)
        row_add(process_fields, &all, process);
    VEC_EACH (measure, &diff->measures)
        if (measure->diff.process_offset)
            diff->rows.items->values[measure - diff->measures.items][side] =
                integer_load((char *)&all + measure->diff.process_offset, sizeof(uint64_t));
    diff->rows.items->estimated |= all.heap.estimated;
    diff->heap_unseen |= all.heap.unseen;
    diff->unsampled |= !model->run.has_samples;
    diff->is_range |= model_is_range(model);
    diff->partial |= model->run.partial;
    struct coverage coverage = coverage_of(model, 0);
    if (!coverage_is_full(&coverage))
        diff->unscanned = coverage.reason;
}

void diff_free(struct diff *diff)
{
    model_free(&diff->names);
    VEC_FREE(&diff->measures);
    VEC_FREE(&diff->rows);
    map_free(&diff->positions);
}
