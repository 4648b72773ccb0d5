#include "export/report/sites.h"

#include "export/analysis/analysis.h"
#include "export/analysis/holders.h"

static void add_heap_site(struct sites *sites, struct site *sum, const struct model_heap_site *site,
                          bool suppressed)
{
    sum->values[SITE_PEAK_BYTES] += live_bytes(&site->at_peak);
    sum->values[SITE_PEAK_BLOCKS] += live_blocks(&site->at_peak);
    sum->values[SITE_ALLOCATED_BYTES] += site->at_end.allocated_bytes;
    sum->values[SITE_ALLOCATIONS] += site->at_end.allocations;
    sum->values[SITE_TEMPORARY] += site->temporary;
    sum->estimated |= site->estimated;
    if (suppressed) {
        sites->suppressed_bytes += live_bytes(&site->at_end);
    } else {
        sum->values[SITE_LEAKED_BYTES] += live_bytes(&site->at_end);
        sum->values[SITE_LEAKED_BLOCKS] += live_blocks(&site->at_end);
    }
}

static void add_call_total(struct site *sum, const struct model_call_total *total)
{
    sum->values[SITE_CALLS] += total->count;
    sum->values[SITE_BYTES] += total->bytes;
    sum->values[SITE_TIME_NS] += total->total_ns;
    sum->values[SITE_LIVE] += total->live;
    sum->values[SITE_LIVE_PEAK] += total->live_peak;
}

/* Weight is given after the verdict, and only picks each site's heaviest stack. */
static void blame_heap(struct blame *blame)
{
    VEC_EACH (site, &blame->program->model->totals.heap_sites)
        VEC_PUSH(&blame->suspects, heap_suspect(site, 0));
    blame_assign(blame);
    VEC_EACH (suspect, &blame->suspects) {
        const struct model_heap_site *site = suspect->row;
        suspect->weight =
            (double)live_bytes(&site->at_peak) + suspect->kept + suspect->volume / 1e6;
    }
}

static void blame_calls(struct blame *blame, enum category category)
{
    VEC_EACH (total, &blame->program->model->totals.call_totals)
        if (total->category == category)
            VEC_PUSH(&blame->suspects, call_suspect(total, 0));
    blame_assign(blame);
    VEC_EACH (suspect, &blame->suspects)
        suspect->weight = (double)((const struct model_call_total *)suspect->row)->total_ns;
}

/* An allocator maps for all of its callers, not for the one that happened to exhaust it. */
static void blame_mappings(struct blame *blame)
{
    const struct model *model = blame->program->model;
    VEC_EACH (total, &model->totals.call_totals)
        if (total->category == CATEGORY_MMAP)
            VEC_PUSH(&blame->suspects, (struct suspect){.row = total,
                                                        .stack = total->stack,
                                                        .weight = (double)total->live_peak});
    blame->scatter = false;
    blame_assign(blame);
    VEC_EACH (suspect, &blame->suspects)
        if (stack_is_runtimes_own(model, suspect->stack)) {
            suspect->frame = stack_frame(model, suspect->stack, 0);
            suspect->via = 0;
        }
}

static void blame_holders(struct blame *blame)
{
    VEC(const struct model_call_total *) totals = {0};
    VEC_EACH (total, &blame->program->model->totals.call_totals)
        VEC_PUSH(&totals, total); /* NOLINT(bugprone-sizeof-expression): of pointers */
    holders_blame(blame, totals.items, totals.count);
    VEC_FREE(&totals);
}

struct sites sites_build(const struct program *program, const struct suppressions *suppressions,
                         enum category category, enum grouping grouping)
{
    struct blame blame = {.program = program, .scatter = true};
    if (category == CATEGORY_HEAP)
        blame_heap(&blame);
    else if (category == CATEGORY_MMAP)
        blame_mappings(&blame);
    else if (category == CATEGORY_LOCK)
        blame_holders(&blame);
    else
        blame_calls(&blame, category);
    blame_group(&blame, grouping);

    struct sites sites = {0};
    VEC_EACH (culprit, &blame.culprits) {
        const struct suspect *worst = culprit->worst;
        struct site sum = {.frame = worst->frame, .via = worst->via, .stack = worst->stack};
        for (EACH_SUSPECT(suspect, &blame, culprit))
            if (category == CATEGORY_HEAP)
                add_heap_site(&sites, &sum, suspect->row,
                              suppressions_cover(suppressions, program->model, FINDING_GROWTH,
                                                 suspect->stack));
            else
                add_call_total(&sum, suspect->row);
        if (category != CATEGORY_HEAP) {
            const struct model_call_total *total = worst->row;
            sum.call = total->name;
            sum.object = total->object;
        }
        VEC_PUSH(&sites.list, sum);
    }
    blame_free(&blame);
    return sites;
}

static int compare_sites(const void *left, const void *right, void *context)
{
    const struct site *a = left, *b = right;
    enum site_measure measure = *(enum site_measure *)context;
    int order = COMPARE(b->values[measure], a->values[measure]);
    return order ? order : COMPARE(a->frame, b->frame);
}

size_t sites_rank(struct sites *sites, enum site_measure measure, size_t top)
{
    if (sites->list.count > 1)
        qsort_r(sites->list.items, sites->list.count, sizeof *sites->list.items, compare_sites,
                &measure);
    size_t count = 0;
    while (count < top && count < sites->list.count && sites->list.items[count].values[measure])
        count++;
    return count;
}
