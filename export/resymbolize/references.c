/* Whatever names a stack follows it to its new id. Two stacks may have become one. */
#include "export/resymbolize/renaming.h"

static void add_site(struct model_heap_site *sum, const struct model_heap_site *part)
{
    heap_flow_add(&sum->at_peak, &part->at_peak);
    heap_flow_add(&sum->at_end, &part->at_end);
    sum->temporary += part->temporary;
    sum->estimated |= part->estimated;
    for (int i = 0; i < HISTORY_POINTS; i++)
        sum->history[i] += part->history[i];
}

static void move_sites(const stack_id *stacks, struct model_heap_site *sites, size_t *count)
{
    struct map positions = {0};
    uint32_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        struct model_heap_site site = sites[i];
        site.stack = stacks[site.stack];
        uint32_t *position = map_slot(&positions, (uint64_t)site.process << 32 | site.stack);
        if (*position) {
            add_site(&sites[*position - 1], &site);
        } else {
            sites[kept++] = site;
            *position = kept;
        }
    }
    *count = kept;
    map_free(&positions);
}

static uint64_t most(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void add_total(struct model_call_total *sum, const struct model_call_total *part)
{
    sum->threads = most(sum->threads, part->threads); /* they may be the same threads */
    sum->first_ns = sum->first_ns < part->first_ns ? sum->first_ns : part->first_ns;
    sum->last_ns = most(sum->last_ns, part->last_ns);
    sum->max_ns = most(sum->max_ns, part->max_ns);
    sum->count += part->count;
    sum->errors += part->errors;
    sum->bytes += part->bytes;
    sum->total_ns += part->total_ns;
    sum->live += part->live;
    sum->live_peak += part->live_peak;
}

static void move_totals(const stack_id *stacks, struct model_call_total *totals, size_t *count)
{
    struct map positions = {0};
    uint32_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        struct model_call_total total = totals[i];
        total.stack = stacks[total.stack];
        total.holder_stack = stacks[total.holder_stack];
        total.holder_context = stacks[total.holder_context];
        const uint32_t key[] = {total.process,      total.stack,         total.name,
                                total.object,       total.category,      total.action,
                                total.holder_stack, total.holder_context};
        uint32_t *position = map_slot(&positions, hash_bytes(key, sizeof key));
        if (*position) {
            add_total(&totals[*position - 1], &total);
            continue;
        }
        *position = ++kept;
        totals[kept - 1] = total;
    }
    *count = kept;
    map_free(&positions);
}

void rename_references(struct renaming *renaming)
{
    struct model *model = renaming->model;
    const stack_id *stacks = renaming->new_stacks;
    move_sites(stacks, model->heap_sites.items, &model->heap_sites.count);
    move_totals(stacks, model->call_totals.items, &model->call_totals.count);
    VEC_EACH (capture, &model->captures) {
        move_sites(stacks, capture->heap_sites.items, &capture->heap_sites.count);
        move_totals(stacks, capture->call_totals.items, &capture->call_totals.count);
    }
    VEC_EACH (event, &model->events)
        event->stack = stacks[event->stack];
    VEC_EACH (blocked, &model->blocked) {
        blocked->stack = stacks[blocked->stack];
        blocked->holder_stack = stacks[blocked->holder_stack];
    }
}
