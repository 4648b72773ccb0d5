#include "export/formats/profile.h"

const struct profile_spec profile_specs[PROFILE_KINDS] = {
    [PROFILE_LEAKED] = {"leaked", "blocks", "bytes", NULL},
    [PROFILE_PEAK] = {"peak", "blocks", "bytes", NULL},
    [PROFILE_ALLOCATED] = {"allocated", "blocks", "bytes", NULL},
    [PROFILE_LOCK] = {"lock", "waits", "nanoseconds", "lock"},
    [PROFILE_WAIT] = {"wait", "waits", "nanoseconds", NULL},
    [PROFILE_IO] = {"io", "calls", "bytes", "path"},
};

uint64_t profile_call_weight(enum profile profile, const struct model_call_total *total)
{
    if (profile == PROFILE_IO) {
        bool moves = total->action == ACTION_READ || total->action == ACTION_WRITE;
        return total->category == CATEGORY_IO && moves ? total->bytes : 0;
    }
    return total->category == (profile == PROFILE_LOCK ? CATEGORY_LOCK : CATEGORY_WAIT)
               ? total->total_ns
               : 0;
}

static struct profile_sample heap_sample(enum profile profile, const struct model_heap_site *site)
{
    const struct heap_flow *flow = profile == PROFILE_PEAK ? &site->at_peak : &site->at_end;
    struct profile_sample sample = {site->process, site->stack, 0, flow->allocations,
                                    flow->allocated_bytes};
    if (profile != PROFILE_ALLOCATED) {
        sample.count -= flow->frees;
        sample.weight -= flow->freed_bytes;
    }
    return sample;
}

profile_samples profile_collect(const struct model *model, enum profile profile)
{
    profile_samples samples = {0};
    bool of_heap = profile <= PROFILE_ALLOCATED;
    for (size_t i = 0;
         i < (of_heap ? model->totals.heap_sites.count : model->totals.call_totals.count); i++) {
        struct profile_sample sample;
        if (of_heap) {
            sample = heap_sample(profile, &model->totals.heap_sites.items[i]);
        } else {
            const struct model_call_total *total = &model->totals.call_totals.items[i];
            sample = (struct profile_sample){total->process, total->stack, total->object,
                                             total->count, profile_call_weight(profile, total)};
        }
        if (sample.weight)
            VEC_PUSH(&samples, sample);
    }
    return samples;
}
