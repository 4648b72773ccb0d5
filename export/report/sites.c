#include "export/report/sites.h"

#include "export/analysis/blame/holders.h"
#include "symbolize/base/memory.h"

struct builder {
    const struct model *model;
    const struct suppressions *suppressions;
    enum source source;
    enum grouping grouping;
    struct blame blame; /* its suspects' rows are the totals' */
    /* Sums for the site in hand; zeros otherwise. */
    double *stack_weights;
    uint64_t *process_peaks;
    struct map heap_places; /* for scan sites: by process and stack, the heap site, plus one */
    struct sites sites;
};

static void blame_holders(struct builder *builder)
{
    VEC(const struct model_call_total *) totals = {0};
    VEC_EACH (total, &builder->model->totals.call_totals)
        VEC_PUSH(&totals, total);
    holders_blame(&builder->blame, totals.items, totals.count);
    VEC_FREE(&totals);
}

/* Weights are given after the verdict, so that they only pick each site's heaviest stack. */
static void blame_callers(struct builder *builder)
{
    struct blame *blame = &builder->blame;
    for (struct tally tally = {0}; tally_next(builder->model, builder->source, &tally);)
        VEC_PUSH(&blame->suspects, (struct suspect){tally.row, tally.stack, tally.call,
                                                    .volume = (double)tally.amounts.allocated_bytes,
                                                    .blocks = (double)tally.amounts.allocations});
    blame_assign(blame);
    VEC_EACH (suspect, &blame->suspects) {
        /* Of the amounts that a source does not have, each is 0. */
        struct amounts amounts = sources[builder->source].read(suspect->row).amounts;
        suspect->weight = (double)amounts.unreachable_bytes + (double)amounts.time_ns +
                          (double)amounts.peak_bytes + (double)amounts.leaked_bytes +
                          (double)amounts.grown_bytes + (double)amounts.allocated_bytes / 1e6;
    }
}

/* An allocator maps for all of its callers, not for the one that happened to exhaust it. */
static void blame_mappers(struct builder *builder)
{
    struct blame *blame = &builder->blame;
    for (struct tally tally = {0}; tally_next(builder->model, builder->source, &tally);)
        VEC_PUSH(&blame->suspects, (struct suspect){tally.row, tally.stack,
                                                    .weight = (double)tally.amounts.live_peak});
    blame->scatter = false;
    blame_assign(blame);
    VEC_EACH (suspect, &blame->suspects)
        if (stack_is_runtimes_own(builder->model, suspect->stack)) {
            suspect->frame = stack_frame(builder->model, suspect->stack, 0);
            suspect->via = 0;
        }
}

static void blame_samples(struct builder *builder)
{
    builder->grouping = BY_FUNCTION;
    samples_blame(&builder->blame);
}

static void blame_losers(struct builder *builder)
{
    const struct totals *totals = &builder->model->totals;
    for (uint32_t i = 0; totals->scan_sites.count && i < totals->heap_sites.count; i++) {
        const struct model_heap_site *site = &totals->heap_sites.items[i];
        *map_slot(&builder->heap_places, (uint64_t)site->process << 32 | site->stack) = i + 1;
    }
    blame_callers(builder);
}

/* What is lost is shown with the other figures of the stacks that lost it. */
static void add_heap_site(struct builder *builder, struct tally *lost)
{
    uint32_t place = map_get(&builder->heap_places, (uint64_t)lost->process << 32 | lost->stack);
    if (!place || !lost->amounts.unreachable_bytes)
        return;
    const struct model_heap_site *site = &builder->model->totals.heap_sites.items[place - 1];
    struct amounts heap = sources[SOURCE_HEAP].read(site).amounts;
    heap.estimated = false;
    amounts_add(&lost->amounts, &heap);
    if (suppressions_cover_site(builder->suppressions, builder->model, FINDING_LEAK, site))
        lost->amounts = (struct amounts){0};
}

static void leave_out_suppressed(struct builder *builder, struct tally *tally)
{
    if (!suppressions_cover_site(builder->suppressions, builder->model, FINDING_GROWTH, tally->row))
        return;
    builder->sites.suppressed_bytes += tally->amounts.leaked_bytes;
    tally->amounts.leaked_bytes = tally->amounts.leaked_blocks = 0;
}

static void bound_mapped_peak(struct builder *builder, struct tally *tally)
{
    uint64_t *peak = &builder->process_peaks[tally->process], before = *peak;
    *peak = model_mapped_peak(&builder->model->processes.items[tally->process],
                              before + tally->amounts.live_peak);
    tally->amounts.live_peak = *peak - before;
}

static char *describe_lock(const char *object, const char *place)
{
    return concat(object, " held by ", place, NULL);
}

static char *describe_mapping(const char *object, const char *place)
{
    return concat(place, *object ? ": " : "", object, NULL);
}

/* Where a source differs from the usual: its rows go to their callers, as they are, and a site is
 * "CALL in PLACE". */
static const struct method {
    void (*blame)(struct builder *builder);
    void (*adjust)(struct builder *builder, struct tally *tally);
    char *(*describe)(const char *object, const char *place);
} methods[SOURCES] = {
    [SOURCE_CPU] = {.blame = blame_samples},
    [SOURCE_SCAN] = {.blame = blame_losers, .adjust = add_heap_site},
    [SOURCE_HEAP] = {.adjust = leave_out_suppressed},
    [SOURCE_MAPPINGS] = {blame_mappers, bound_mapped_peak, describe_mapping},
    [SOURCE_LOCKS] = {.blame = blame_holders, .describe = describe_lock},
};

struct place site_place(const struct model *model, const struct site *site, frame_id via)
{
    return site->function
               ? frame_place_as(model, site->frame, model_string(model, site->function), via)
               : frame_place(model, site->frame, via);
}

/* Such as "92% from dedupe", or NULL if it had too little of the site's time to matter. */
static char *describe_neighbour(const struct model *model, const struct site *site,
                                const char *relation, struct neighbour neighbour)
{
    enum { MIN_PERCENT = 10 };
    double percent =
        neighbour.time_ns ? 100 * (double)neighbour.time_ns / (double)site->sums.time_ns : 0;
    return percent < MIN_PERCENT
               ? NULL
               : concat(SHARE(percent), relation, model_string(model, neighbour.function), NULL);
}

static char *describe_computing(const struct model *model, const struct site *site)
{
    char *inside = describe_neighbour(model, site, " in ", site->inside),
         *caller = describe_neighbour(model, site, " from ", site->caller);
    struct place place = site_place(model, site, inside ? 0 : site->via);
    char *text = inside && caller   ? concat(place.text, " (", inside, ", ", caller, ")", NULL)
                 : inside || caller ? concat(place.text, " (", inside ? inside : caller, ")", NULL)
                                    : xstrdup(place.text);
    free(inside);
    free(caller);
    return text;
}

char *site_describe(const struct model *model, enum source source, const struct site *site)
{
    if (source == SOURCE_CPU)
        return describe_computing(model, site);
    struct place place = site_place(model, site, site->via);
    const char *call = model_string(model, site->call);
    return methods[source].describe
               ? methods[source].describe(model_string(model, site->object), place.text)
               : concat(call, *call ? " in " : "", place.text, NULL);
}

static void add_site(struct builder *builder, const struct culprit *culprit)
{
    struct amounts sums = {0};
    double *weights = builder->stack_weights;
    for (EACH_SUSPECT(suspect, &builder->blame, culprit)) {
        struct tally tally = sources[builder->source].read(suspect->row);
        if (methods[builder->source].adjust)
            methods[builder->source].adjust(builder, &tally);
        amounts_add(&sums, &tally.amounts);
        weights[suspect->stack] += suspect->weight;
    }
    sums.grown_bytes -= sums.shrunk_bytes < sums.grown_bytes ? sums.shrunk_bytes : sums.grown_bytes;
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
    struct site site = {best->frame, best->via,    best->stack,
                        tally.call,  tally.object, tally.object_is_address,
                        .sums = sums};
    if (builder->source == SOURCE_CPU) {
        site.function = frame_whole_function(builder->model, site.frame);
        site.inside = samples_inside(&builder->blame, culprit);
        site.caller = samples_caller(&builder->blame, culprit);
    }
    VEC_PUSH(&builder->sites.list, site);
}

struct sites sites_build(const struct program *program, const struct suppressions *suppressions,
                         enum source source, enum grouping grouping)
{
    const struct model *model = program->model;
    struct builder builder = {.model = model,
                              .suppressions = suppressions,
                              .source = source,
                              .grouping = grouping,
                              .blame = {.program = program, .scatter = true},
                              .stack_weights = xcalloc(model->stacks.count, sizeof(double)),
                              .process_peaks = xcalloc(model->processes.count, sizeof(uint64_t))};
    (methods[source].blame ? methods[source].blame : blame_callers)(&builder);
    blame_group(&builder.blame, builder.grouping);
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
