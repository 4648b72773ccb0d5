#include "export/formats/go_profiles.h"

/* clang-format off */
#define AT(member) offsetof(struct amounts, member)
#define OF_HEAP SOURCE_HEAP, "space", UNIT_BYTES, { \
    {"alloc_objects", AT(allocations), UNIT_COUNT, false}, \
    {"alloc_space", AT(allocated_bytes), UNIT_BYTES, false}, \
    {"inuse_objects", AT(leaked_blocks), UNIT_COUNT, true}, \
    {"inuse_space", AT(leaked_bytes), UNIT_BYTES, true}}
#define OF_WAITS "contentions", UNIT_COUNT, { \
    {"contentions", AT(calls), UNIT_COUNT, false}, {"delay", AT(time_ns), UNIT_NS, false}}

const struct go_profile go_profiles[] = {
    {"heap", "leaked", OF_HEAP, NULL},
    {"allocs", "allocated", OF_HEAP, "alloc_space"},
    {"mutex", "lock", SOURCE_LOCKS, OF_WAITS, NULL},
    {"block", "wait", SOURCE_WAITS, OF_WAITS, NULL},
    {"profile", "cpu", SOURCE_CPU, "cpu", UNIT_NS,
     {{"samples", AT(samples), UNIT_COUNT, false}, {"cpu", AT(time_ns), UNIT_NS, false}}, NULL},
    /* Scrapers ask for it by default, and would count a refusal against the target. */
    {"goroutine", .period = "goroutine", .period_unit = UNIT_COUNT,
     .values = {{"goroutine", 0, UNIT_COUNT, true}}},
    {0},
};
/* clang-format on */

/* Each sample has its own length, so this is their mean. */
static uint64_t cpu_period_ns(const struct model *model)
{
    struct amounts sum = {0};
    for (struct tally tally = {0}; tally_next(model, SOURCE_CPU, &tally);)
        amounts_add(&sum, &tally.amounts);
    return sum.samples ? sum.time_ns / sum.samples : 0;
}

void go_profile_put_period(const struct go_profile *profile, const struct model *model,
                           struct pprof *pprof)
{
    uint64_t period = profile->period_unit == UNIT_NS      ? cpu_period_ns(model)
                      : profile->period_unit == UNIT_BYTES ? model->run.sample_interval_bytes
                                                           : 1;
    pprof_put_period(pprof, profile->period, profile->period_unit, period ? period : 1);
}
