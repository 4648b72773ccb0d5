#include "export/model/range_totals.h"

#include <math.h>

#include "export/base/numbers.h"

/* An event lacks some of what its row of the run's totals has: its traits, what is known of its
 * file or lock, and a holder's stack. */
struct adder {
    struct model *model;
    struct totals *totals;
    uint64_t start_ns, end_ns;
    struct map rows;    /* the heaviest for each key, as a place plus one */
    struct map objects; /* by file or lock, the row that knows most about it */
    struct map times;   /* the same, among the call times */
    struct map latest;  /* by a new row's place, the last thread that added to it */
    thread_id thread;
    VEC(struct open_zone_total {
        uint64_t end_ns;
        size_t place;
    })
    zones;
};

static uint64_t end_of(const struct model *model, const struct model_event *event)
{
    if (event->duration_ns != DURATION_UNFINISHED)
        return model_event_end_ns(event);
    return model->processes.items[model->threads.items[event->thread].process].end_ns;
}

bool range_has_event(const struct model *model, const struct model_event *event, uint64_t start_ns,
                     uint64_t end_ns)
{
    return event->start_ns <= end_ns && end_of(model, event) >= start_ns;
}

static uint64_t arg_of(const struct model *model, const struct model_event *event, enum arg arg)
{
    uint64_t value = 0;
    model_event_arg(model, event, arg, &value);
    return value;
}

static uint64_t key_of(string_id name, stack_id stack, string_id holder)
{
    return hash_mix(hash_mix(name, stack), holder);
}

static uint64_t object_key(uint8_t category, string_id object)
{
    return (uint64_t)category << 32 | object;
}

static void describe_object(const struct adder *adder, const struct model_call_total *like,
                            struct model_call_total *call)
{
    uint32_t place = map_get(&adder->objects, object_key(call->category, call->object));
    if (!place)
        return;
    const struct model_call_total *known = &adder->model->totals.call_totals.items[place - 1];
    call->file_kind = known->file_kind;
    /* Two static locks may have one name. */
    call->variable = (like->object == call->object ? like : known)->variable;
}

static void index_rows(struct adder *adder)
{
    struct model *model = adder->model;
    const struct model_call_total *rows = model->totals.call_totals.items;
    VEC_EACH (row, &model->totals.call_totals) {
        char holder[4096] = "";
        frame_id caller = model->stacks.items[row->holder_stack].caller;
        if (caller)
            model_describe_frame(model, caller, holder, sizeof holder);
        uint64_t keys[] = {key_of(row->name, row->stack, model_add_string(model, holder)),
                           key_of(row->name, 0, 0)};
        for (int i = 0; i < 2; i++) {
            uint32_t *place = map_slot(&adder->rows, keys[i]);
            if (!*place || row->total_ns > rows[*place - 1].total_ns)
                *place = row - rows + 1;
        }
        uint32_t *known = map_slot(&adder->objects, object_key(row->category, row->object));
        if (!*known || row->file_kind > rows[*known - 1].file_kind)
            *known = row - rows + 1;
    }
    const struct model_call_time *times = model->totals.call_times.items;
    VEC_EACH (time, &model->totals.call_times) {
        uint32_t *place = map_slot(&adder->times, key_of(time->name, time->stack, time->process));
        if (!*place || time->total_ns > times[*place - 1].total_ns)
            *place = time - times + 1;
    }
}

/* It is taken to have slept and run in the same proportions as over the whole run. */
static void add_call_time(struct adder *adder, const struct model_call_total *call)
{
    uint32_t place = map_get(&adder->times, key_of(call->name, call->stack, call->process));
    if (!place)
        return;
    struct model_call_time time = adder->model->totals.call_times.items[place - 1];
    double share =
        call->total_ns < time.total_ns ? (double)call->total_ns / (double)time.total_ns : 1;
    time.count = 1;
    time.total_ns = call->total_ns;
    time.blocked_ns = (uint64_t)fmin(share * (double)time.blocked_ns, 0x1p62);
    time.running_ns = (uint64_t)fmin(share * (double)time.running_ns, 0x1p62);
    TOTALS_ADD(adder->totals, call_times, &time);
}

static void add_call(struct adder *adder, const struct model_event *event, uint64_t first_ns,
                     uint64_t last_ns)
{
    const struct model *model = adder->model;
    uint32_t exact = map_get(
        &adder->rows, key_of(event->name, event->stack, arg_of(model, event, ARG_HOLDER_CALLER)));
    uint32_t place = exact ? exact : map_get(&adder->rows, key_of(event->name, 0, 0));
    if (!place)
        return;
    const struct model_call_total *like = &model->totals.call_totals.items[place - 1];
    bool has_ended = last_ns == end_of(model, event);
    struct model_call_total call = {
        .process = model->threads.items[event->thread].process,
        .stack = event->stack ? event->stack : like->stack,
        .name = event->name,
        .object = arg_of(model, event, event->category == CATEGORY_LOCK ? ARG_LOCK : ARG_PATH),
        .holder_stack = exact ? like->holder_stack : 0,
        .holder_context = exact ? like->holder_context : 0,
        .category = event->category,
        .action = like->action,
        .traits = like->traits,
        .count = 1,
        .errors = has_ended && arg_of(model, event, ARG_ERRNO),
        .bytes = has_ended ? arg_of(model, event, ARG_BYTES) : 0,
        .total_ns = last_ns - first_ns,
        .max_ns = last_ns - first_ns,
        .first_ns = first_ns,
        .last_ns = last_ns};
    describe_object(adder, like, &call);
    /* Only a copy has rows of two actions, and its slice is on the file that it wrote. */
    if (call.action == ACTION_READ && !like->total_ns)
        call.action = ACTION_WRITE;
    struct model_call_total *total = TOTALS_ADD(adder->totals, call_totals, &call);
    uint32_t *latest = map_slot(&adder->latest, total - adder->totals->call_totals.items);
    total->threads += *latest != event->thread;
    *latest = event->thread;
    add_call_time(adder, &call);
}

/* A thread's events come in order, with a parent before its children. */
static void add_zone(struct adder *adder, const struct model_event *event, uint64_t ns)
{
    const struct model *model = adder->model;
    if (adder->thread != event->thread)
        adder->zones.count = 0;
    adder->thread = event->thread;
    while (adder->zones.count && VEC_LAST(&adder->zones)->end_ns <= event->start_ns)
        adder->zones.count--;
    if (adder->zones.count)
        adder->totals->zones.items[VEC_LAST(&adder->zones)->place].self_ns -= ns;
    struct model_zone zone = {.process = model->threads.items[event->thread].process,
                              .name = event->name,
                              .function = arg_of(model, event, ARG_FUNCTION),
                              .file = arg_of(model, event, ARG_FILE),
                              .line = arg_of(model, event, ARG_LINE),
                              .count = 1,
                              .total_ns = ns,
                              .self_ns = ns,
                              .max_ns = ns,
                              .flops = arg_of(model, event, ARG_FLOPS)};
    const struct model_zone *sum = TOTALS_ADD(adder->totals, zones, &zone);
    VEC_PUSH(&adder->zones,
             (struct open_zone_total){end_of(model, event), sum - adder->totals->zones.items});
}

static void add_event(struct adder *adder, const struct model_event *event)
{
    uint64_t first_ns = event->start_ns, last_ns = end_of(adder->model, event);
    raise_to(&first_ns, adder->start_ns);
    lower_to(&last_ns, adder->end_ns);
    if (event->duration_ns == DURATION_INSTANT || first_ns > last_ns)
        return;
    if (event->category >= CATEGORY_IO && event->category <= CATEGORY_WAIT)
        add_call(adder, event, first_ns, last_ns);
    else if (event->category == CATEGORY_USER &&
             !adder->model->threads.items[event->thread].is_track)
        add_zone(adder, event, last_ns - first_ns);
}

void range_totals_add(struct totals *totals, struct model *model, uint64_t start_ns,
                      uint64_t end_ns)
{
    struct adder adder = {model, totals, start_ns, .end_ns = end_ns};
    index_rows(&adder);
    VEC_EACH (event, &model->events)
        add_event(&adder, event);
    VEC_EACH (sample, &model->samples) {
        struct model_cpu_site site = {model->threads.items[sample->thread].process, sample->stack,
                                      1, sample->ns};
        if (sample->time_ns >= start_ns && sample->time_ns <= end_ns)
            TOTALS_ADD(totals, cpu_sites, &site);
    }
    VEC_EACH (stall, &model->totals.stalls)
        if (stall->start_ns < end_ns && stall->end_ns > start_ns)
            TOTALS_ADD(totals, stalls, stall);
    VEC_EACH (spin, &model->totals.spins)
        if (spin->start_ns < end_ns && spin->end_ns > start_ns)
            TOTALS_ADD(totals, spins, spin);
    map_free(&adder.rows);
    map_free(&adder.objects);
    map_free(&adder.times);
    map_free(&adder.latest);
    VEC_FREE(&adder.zones);
}
