#include "export/formats/scrape.h"

#include "export/base/numbers.h"
#include "export/formats/formats.h"
#include "export/proc/clock.h"
#include "symbolize/base/memory.h"

/* A baseline is the time on CLOCK_BOOTTIME, and then these, as they are. */
struct sum {
    uint64_t key; /* the same in every reading */
    int64_t values[GO_VALUES];
    stack_id stack;
    string_id program;
};

struct sums {
    VEC(struct sum) all;
    struct map by_key;
};

static uint64_t hash_of(const struct model *model, string_id string)
{
    const char *text = model_string(model, string);
    return hash_bytes(text, strlen(text));
}

/* For the caller to free. Inlined frames are passed over, since a reading that is short of memory
 * does not have them. */
static uint64_t *hash_stacks(const struct model *model)
{
    uint64_t *frames = xcalloc(model->frames.count, sizeof *frames);
    for (frame_id id = 1; id < model->frames.count; id++) {
        const struct model_frame *frame = &model->frames.items[id];
        if (!frame->inline_depth)
            frames[id] = hash_mix(hash_of(model, model->modules.items[frame->module].path),
                                  pprof_address_of(model, frame));
    }
    uint64_t *stacks = xcalloc(model->stacks.count, sizeof *stacks);
    for (stack_id id = 1; id < model->stacks.count; id++) {
        const struct model_stack *stack = &model->stacks.items[id];
        for (uint32_t i = 0; i < stack->depth; i++) {
            uint64_t frame = frames[model->stack_frames.items[stack->first + i]];
            stacks[id] = frame ? hash_mix(stacks[id], frame) : stacks[id];
        }
    }
    free(frames);
    return stacks;
}

/* The totals that processes share do not say whose blocks they hold. Each process knows how many
 * bytes it has in them, which gives the part that belongs to those that run. */
static double running_share_of_groups(const struct model *model)
{
    double in_groups = 0, of_running = 0;
    VEC_EACH (process, &model->processes)
        if (!process->is_group && process->end == END_RUNNING)
            of_running += (double)process->heap.leaked_bytes;
    VEC_EACH (site, &model->totals.heap_sites) {
        const struct model_process *process = &model->processes.items[site->process];
        if (process->is_group)
            in_groups += (double)live_bytes(&site->at_end);
        else if (process->end == END_RUNNING)
            of_running -= (double)live_bytes(&site->at_end);
    }
    return of_running <= 0 ? 0 : of_running < in_groups ? of_running / in_groups : 1;
}

/* What a process had not freed when it ended is in use no more. */
static void add_up(const struct model *model, const struct go_profile *profile, struct sums *sums)
{
    uint64_t *stacks = hash_stacks(model);
    double share_of_groups = running_share_of_groups(model);
    for (struct tally tally = {0}; tally_next(model, profile->source, &tally);) {
        const struct model_process *process = &model->processes.items[tally.process];
        double in_use = process->is_group ? share_of_groups : process->end == END_RUNNING;
        string_id program = model_program_name(process);
        uint64_t key = hash_mix(hash_of(model, program), stacks[tally.stack]);
        struct sum *sum =
            VEC_AT_KEY(&sums->all, &sums->by_key, key,
                       (struct sum){.key = key, .stack = tally.stack, .program = program});
        for (const struct go_value *value = profile->values; value->name; value++) {
            int64_t amount = go_value_of(value, &tally.amounts);
            sum->values[value - profile->values] +=
                value->is_in_use ? (int64_t)((double)amount * in_use) : amount;
        }
    }
    free(stacks);
}

/* Returns the baseline's time. A total that only adds up is smaller now if the program has
 * discarded it, or by a little if the clock's rate is known better. */
static uint64_t subtract(struct sums *sums, const struct scrape *scrape)
{
    uint64_t time_ns;
    memcpy(&time_ns, scrape->baseline, sizeof time_ns);
    struct sum old;
    for (size_t at = sizeof time_ns; at + sizeof old <= scrape->baseline_bytes; at += sizeof old) {
        memcpy(&old, scrape->baseline + at, sizeof old);
        uint32_t place = map_get(&sums->by_key, old.key);
        for (size_t i = 0; place && sums->all.items && i < GO_VALUES; i++) {
            int64_t *value = &sums->all.items[place - 1].values[i];
            bool may_fall = scrape->profile->values[i].is_in_use;
            *value = may_fall || *value > old.values[i] ? *value - old.values[i] : 0;
        }
    }
    return time_ns;
}

/* Only a difference has a duration: Parca takes any profile with one for a difference. */
static int write_profile(const struct model *model, const struct go_profile *profile,
                         const struct sums *sums, uint64_t duration_ns, FILE *out)
{
    struct pprof *pprof = pprof_open(model, out);
    if (!pprof)
        return -ENOMEM;
    for (const struct go_value *value = profile->values; value->name; value++)
        pprof_put_type(pprof, value->name, value->unit);
    if (profile->shown_first)
        pprof_put_default_type(pprof, profile->shown_first);
    go_profile_put_period(profile, model, pprof);
    pprof_put_times(pprof, clock_ns(CLOCK_REALTIME), duration_ns);
    VEC_EACH (note, &model->notes)
        if (note->kind != NOTE_LIMIT) /* those are mostly about the timeline */
            pprof_put_comment(pprof, note->message);
    VEC_EACH (sum, &sums->all) {
        static const int64_t nothing[GO_VALUES];
        const struct pprof_label labels[PPROF_LABELS] = {
            {"process", model_string(model, sum->program)}};
        if (memcmp(sum->values, nothing, sizeof nothing) != 0)
            pprof_put_sample(pprof, sum->stack, labels, sum->values);
    }
    return pprof_close(pprof);
}

int scrape_write(const struct model *model, const struct scrape *scrape, FILE *out)
{
    struct sums sums = {0};
    uint64_t now_ns = clock_ns(CLOCK_BOOTTIME);
    if (scrape->profile->exported)
        add_up(model, scrape->profile, &sums);
    int status;
    if (scrape->makes_baseline) {
        fwrite(&now_ns, sizeof now_ns, 1, out);
        VEC_EACH (sum, &sums.all)
            fwrite(sum, sizeof *sum, 1, out);
        status = formats_flush(out);
    } else {
        uint64_t duration_ns = scrape->baseline ? time_between(subtract(&sums, scrape), now_ns) : 0;
        status = write_profile(model, scrape->profile, &sums, duration_ns, out);
    }
    VEC_FREE(&sums.all);
    map_free(&sums.by_key);
    return status;
}
