#include "export/report/sites.h"

#include "export/analysis/analysis.h"
#include "export/analysis/blame/holders.h"
#include "symbolize/base/memory.h"

struct builder {
    const struct suppressions *suppressions;
    enum source source;
    struct blame blame; /* its suspects' rows are the totals' */
    /* Sums for the site in hand; zeros otherwise. */
    double *stack_weights;
    uint64_t *process_peaks;
    struct map heap_places; /* for scan sites: by process and stack, the heap site, plus one */
    struct sites sites;
};

/* Of the amounts that a source does not have, each is 0. */
static double weight_of(enum source source, const struct amounts *amounts)
{
    if (source == SOURCE_MAPPINGS)
        return (double)amounts->live_peak;
    return (double)amounts->unreachable_bytes + (double)amounts->time_ns +
           (double)amounts->peak_bytes + (double)amounts->leaked_bytes +
           (double)amounts->allocated_bytes / 1e6;
}

static void blame_holders(struct blame *blame)
{
    VEC(const struct model_call_total *) totals = {0};
    VEC_EACH (total, &blame->program->model->totals.call_totals)
        VEC_PUSH(&totals, total);
    holders_blame(blame, totals.items, totals.count);
    VEC_FREE(&totals);
}

/* Weights are given after the verdict, so that they only pick each site's heaviest stack. But an
 * allocator maps for all of its callers, not for the one that happened to exhaust it. */
static void blame_callers(struct blame *blame, enum source source)
{
    const struct model *model = blame->program->model;
    bool maps = source == SOURCE_MAPPINGS;
    for (struct tally tally = {0}; tally_next(model, source, &tally);)
        VEC_PUSH(&blame->suspects,
                 source == SOURCE_HEAP
                     ? heap_suspect(tally.row, 0)
                     : (struct suspect){tally.row, tally.stack, maps ? 0 : tally.call,
                                        .weight = maps ? weight_of(source, &tally.amounts) : 0});
    blame->scatter = !maps;
    blame_assign(blame);
    VEC_EACH (suspect, &blame->suspects) {
        struct tally tally = sources[source].read(suspect->row);
        suspect->weight = weight_of(source, &tally.amounts);
        if (maps && stack_is_runtimes_own(model, suspect->stack)) {
            suspect->frame = stack_frame(model, suspect->stack, 0);
            suspect->via = 0;
        }
    }
}

/* The innermost frame outside the runtime, or else the innermost of all. */
static uint32_t sampled_depth(const struct model *model, stack_id stack)
{
    for (uint32_t depth = 0; depth < model->stacks.items[stack].depth; depth++)
        if (!(model->frames.items[stack_frame(model, stack, depth)].flags &
              (FRAME_RUNTIME | FRAME_MARKER)))
            return depth;
    return 0;
}

/* In a stripped module a sample goes by a near caller that has a name. If there is none, those that
 * one place has called stand together. */
static void blame_samples(struct blame *blame)
{
    const struct model *model = blame->program->model;
    struct map callees = {0}; /* by the frame that called an unnamed one */
    VEC_EACH (site, &model->totals.cpu_sites) {
        struct suspect suspect = {site, site->stack, .weight = (double)site->time_ns};
        suspect.depth = program_own_in_script(blame->program, site->stack, 0);
        if (suspect.depth == NO_DEPTH) {
            uint32_t depth = sampled_depth(model, site->stack);
            suspect.depth = program_nearest_named(blame->program, site->stack, depth);
            suspect.via = suspect.depth > depth ? stack_frame(model, site->stack, depth) : 0;
        } else {
            suspect.via = program_via(blame->program, site->stack, suspect.depth);
        }
        suspect.frame = stack_frame(model, site->stack, suspect.depth);
        frame_id caller = stack_frame(model, site->stack, suspect.depth + 1);
        if (caller && model->frames.items[suspect.frame].flags & FRAME_UNNAMED) {
            uint32_t *callee = map_slot(&callees, (uint64_t)caller << 32 |
                                                      model->frames.items[suspect.frame].module);
            suspect.frame = *callee = *callee ? *callee : suspect.frame;
        }
        VEC_PUSH(&blame->suspects, suspect);
    }
    map_free(&callees);
}

static void index_heap_sites(struct builder *builder, const struct model *model)
{
    uint32_t count = 0;
    VEC_EACH (site, &model->totals.heap_sites)
        *map_slot(&builder->heap_places, (uint64_t)site->process << 32 | site->stack) = ++count;
}

/* What is lost is shown with the other figures of the stacks that lost it. */
static struct amounts with_heap_site(const struct builder *builder, struct tally lost)
{
    const struct model *model = builder->blame.program->model;
    uint32_t place = map_get(&builder->heap_places, (uint64_t)lost.process << 32 | lost.stack);
    if (!place || !lost.amounts.unreachable_bytes)
        return lost.amounts;
    const struct model_heap_site *site = &model->totals.heap_sites.items[place - 1];
    if (suppressions_cover_site(builder->suppressions, model, FINDING_LEAK, site))
        return (struct amounts){0};
    struct amounts heap = sources[SOURCE_HEAP].read(site).amounts;
    heap.estimated = false;
    amounts_add(&lost.amounts, &heap);
    return lost.amounts;
}

static struct amounts amounts_of(struct builder *builder, const struct suspect *suspect)
{
    const struct model *model = builder->blame.program->model;
    struct tally tally = sources[builder->source].read(suspect->row);
    struct amounts *amounts = &tally.amounts;
    if (builder->source == SOURCE_SCAN)
        return with_heap_site(builder, tally);
    if (builder->source == SOURCE_HEAP &&
        suppressions_cover_site(builder->suppressions, model, FINDING_GROWTH, tally.row)) {
        builder->sites.suppressed_bytes += amounts->leaked_bytes;
        amounts->leaked_bytes = amounts->leaked_blocks = 0;
    }
    if (builder->source == SOURCE_MAPPINGS) {
        uint64_t *peak = &builder->process_peaks[tally.process], before = *peak;
        *peak =
            model_mapped_peak(&model->processes.items[tally.process], before + amounts->live_peak);
        amounts->live_peak = *peak - before;
    }
    return *amounts;
}

static void add_site(struct builder *builder, const struct culprit *culprit)
{
    struct amounts sums = {0};
    double *weights = builder->stack_weights;
    for (EACH_SUSPECT(suspect, &builder->blame, culprit)) {
        struct amounts amounts = amounts_of(builder, suspect);
        amounts_add(&sums, &amounts);
        weights[suspect->stack] += suspect->weight;
    }
    const struct suspect *best = culprit->worst;
    for (EACH_SUSPECT(suspect, &builder->blame, culprit))
        if (suspect->stack == best->stack ? suspect->weight > best->weight
                                          : weights[suspect->stack] > weights[best->stack])
            best = suspect;
    for (EACH_SUSPECT(suspect, &builder->blame, culprit)) {
        weights[suspect->stack] = 0;
        builder->process_peaks[sources[builder->source].read(suspect->row).process] = 0;
    }
    struct tally tally = sources[builder->source].read(best->row);
    VEC_PUSH(&builder->sites.list,
             (struct site){best->frame, best->via, best->stack, tally.call, tally.object, sums});
}

struct sites sites_build(const struct program *program, const struct suppressions *suppressions,
                         enum source source, enum grouping grouping)
{
    struct builder builder = {suppressions,
                              source,
                              {.program = program, .scatter = true},
                              xcalloc(program->model->stacks.count, sizeof(double)),
                              .process_peaks =
                                  xcalloc(program->model->processes.count, sizeof(uint64_t))};
    if (source == SOURCE_SCAN && program->model->totals.scan_sites.count)
        index_heap_sites(&builder, program->model);
    if (source == SOURCE_LOCKS)
        blame_holders(&builder.blame);
    else if (source == SOURCE_CPU)
        blame_samples(&builder.blame);
    else
        blame_callers(&builder.blame, source);
    blame_group(&builder.blame, source == SOURCE_CPU ? BY_FUNCTION : grouping);
    VEC_EACH (culprit, &builder.blame.culprits)
        add_site(&builder, culprit);
    blame_free(&builder.blame);
    map_free(&builder.heap_places);
    free(builder.stack_weights);
    free(builder.process_peaks);
    return builder.sites;
}

static int compare_sites(const void *left, const void *right, void *weight)
{
    const struct site *a = left, *b = right;
    int order = COMPARE(amount_of(&b->sums, weight), amount_of(&a->sums, weight));
    return order ? order : COMPARE(a->frame, b->frame);
}

size_t sites_rank(struct sites *sites, const struct amount *weight, size_t top)
{
    struct site *list = sites->list.items;
    if (sites->list.count > 1)
        qsort_r(list, sites->list.count, sizeof *list, compare_sites, (void *)weight);
    size_t count = 0;
    while (count < top && count < sites->list.count && amount_of(&list[count].sums, weight))
        count++;
    return count;
}
