#include "export/report/diff.h"

#include <assert.h>

#include "export/analysis/coverage.h"
#include "export/model/range.h"
#include "export/report/rollup.h"
#include "export/report/sites.h"
#include "symbolize/base/memory.h"

static struct diff_row *row_for(struct diff *diff, struct diff_row like)
{
    like.place = like.name;
    uint64_t key =
        hash_mix(hash_mix(like.group, like.name), (uint64_t)like.file << 32 | like.module);
    return VEC_AT_KEY(&diff->rows, &diff->positions, key, like);
}

static struct diff_row *row_named(struct diff *diff, enum sum_by group, const char *name)
{
    return row_for(diff,
                   (struct diff_row){.group = group, .name = model_add_string(&diff->names, name)});
}

static struct diff_row *row_of_frame(struct diff *diff, enum sum_by group, const char *name,
                                     const struct model *model, frame_id id)
{
    const struct model_frame *frame = &model->frames.items[id];
    const char *module = model_string(model, model->modules.items[frame->module].path);
    struct diff_row like = {.group = group, .name = model_add_string(&diff->names, name)};
    like.file = model_add_string(&diff->names, model_string(model, frame->file));
    like.module = model_add_string(&diff->names, module);
    return row_for(diff, like);
}

void diff_init(struct diff *diff)
{
    *diff = (struct diff){0};
    model_init(&diff->names);
    MEASURES_EACH (measure, diff)
        VEC_PUSH(&diff->measures, *measure);
    assert(diff->measures.count <= MAX_DIFF_MEASURES);
    row_named(diff, BY_RUN, "");
}

static void add_amounts(const struct diff *diff, struct diff_row *row, enum diff_side side,
                        enum source source, const struct amounts *amounts)
{
    VEC_EACH (measure, &diff->measures) {
        if (measure->source != source || (row->group != BY_RUN && !measure->diff.by[row->group]))
            continue;
        row->values[measure - diff->measures.items][side] += amount_of(amounts, &measure->weight);
        if (measure->weight.offset == offsetof(struct amounts, allocated_bytes))
            row->allocated_bytes += amounts->allocated_bytes;
    }
    row->is_in[side] = true;
    row->estimated |= amounts->estimated;
}

static void add_sites(struct diff *diff, enum diff_side side, const struct program *program,
                      enum source source)
{
    const struct model *model = program->model;
    struct sites sites = sites_build(program, NULL, source, BY_FUNCTION);
    VEC_EACH (site, &sites.list) {
        const char *function = model_string(model, site_function(model, site));
        struct diff_row *row = row_of_frame(diff, BY_SITE, function, model, site->frame);
        /* A function has a line for each kind of call; that of its memory is the one to show. */
        if (source_is_heap(source) || row->place == row->name)
            row->place = model_add_string(&diff->names, site_place(model, site, 0).text);
        add_amounts(diff, row, side, source, &site->sums);
        /* An address means nothing in another run, so such a lock goes by its holder. */
        if (site->object_is_address) {
            char *name = concat("unnamed, held by ", *function ? function : "[unknown]", NULL);
            add_amounts(diff, row_of_frame(diff, BY_LOCK, name, model, site->frame), side, source,
                        &site->sums);
            free(name);
        }
    }
    VEC_FREE(&sites.list);
}

static void add_rows(struct diff *diff, enum diff_side side, const struct model *model)
{
    struct program program;
    struct rollup rollup;
    program_init(&program, model);
    rollup_build(model, &rollup);
    for (enum source source = 0; source < SOURCES; source++) {
        add_sites(diff, side, &program, source);
        add_amounts(diff, diff->rows.items, side, source, &rollup.processes->of[source]);
        enum sum_by group = sources[source].objects;
        VEC_EACH (object, &rollup.objects[group])
            if (!object->is_address)
                add_amounts(diff, row_named(diff, group, model_string(model, object->name)), side,
                            source, &object->sums);
    }
    rollup_free(&rollup);
    program_free(&program);
}

void diff_add_run(struct diff *diff, enum diff_side side, const struct model *model)
{
    add_rows(diff, side, model);
    if (side == DIFF_AFTER)
        diff_rows_pair(&diff->rows, &diff->names);

    struct model_process all = {0};
    VEC_EACH (process, &model->processes)
        row_add(process_fields, &all, process);
    VEC_EACH (measure, &diff->measures)
        if (measure->diff.process_offset)
            diff->rows.items->values[measure - diff->measures.items][side] =
                integer_load((char *)&all + measure->diff.process_offset, sizeof(uint64_t));
    diff->rows.items->estimated |= all.heap.estimated;
    diff->sample_interval_bytes[side] = all.heap.estimated ? model->run.sample_interval_bytes : 0;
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
