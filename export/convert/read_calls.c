/* Adds up the call rows of a process's threads. */
#include "export/convert/futexes.h"

struct call_sums {
    struct reader *reader;
    process_id process;
    bool reads_rest;
    struct map latest_slots; /* by a total's place */
};

/* A shared row tells only of some of its threads, and not whether they have rows of their own. */
static void merge_total(struct call_sums *sums, struct model_call_total row, uint32_t slot_number)
{
    struct totals *totals = sums->reader->totals;
    if (sums->reads_rest) {
        TOTALS_ADD(totals, shared_calls, &row);
        return;
    }
    struct model_call_total *total = TOTALS_ADD(totals, call_totals, &row);
    if (!slot_number)
        return;
    uint32_t *latest_slot = map_slot(&sums->latest_slots, total - totals->call_totals.items);
    total->threads += *latest_slot != slot_number;
    *latest_slot = slot_number;
}

/* Without a holder there is no telling a futex lock's waiter from an idle worker, whose fellow
 * holds the lock while it waits for a job. */
static void judge_futex(struct reader *reader, const struct call_row *row,
                        const struct reader_call *call, struct model_call_total *total)
{
    struct reader_call judged = futex_judge(reader, total->process, call, row->head.stack);
    if (judged.category == CATEGORY_LOCK &&
        (row->action == ACTION_FUTEX_LOCK || row->action == ACTION_AWAIT_READER)) {
        total->category = CATEGORY_LOCK;
        total->traits = judged.traits;
        total->holder_stack =
            futex_holder_stack(reader->model, total->holder_stack, total->holder_context);
        return;
    }
    total->category = CATEGORY_WAIT;
    total->traits = TRAIT_AWAITS_POST;
    total->action = ACTION_OTHER;
    total->object = total->holder_stack = total->holder_context = 0;
    total->variable = (struct model_variable){0};
}

static void describe_object(struct reader *reader, const struct call_row *row,
                            struct model_call_total *total)
{
    if (row->object_kind == OBJECT_PLACE) {
        struct reader_lock lock = reader_lock(reader, row->object);
        total->object = lock.name;
        total->variable = lock.variable;
        return;
    }
    total->object = reader_name(reader, row->name);
    if (total->category == CATEGORY_IO)
        total->file_kind = reader_file_kind(reader, row);
    else if (total->category == CATEGORY_LOCK)
        total->variable.symbol = total->object;
}

static void add_call_row(struct call_sums *sums, const struct call_row *row, uint32_t slot_number)
{
    struct reader *reader = sums->reader;
    const struct reader_call *call =
        row->count || row->live_peak || row->live ? reader_call(reader, row->call) : NULL;
    uint8_t action = row->action;
    if (!call || action >= ACTION_COUNT || call->category == CATEGORY_THREAD)
        return;
    bool transfers = action == ACTION_READ || action == ACTION_WRITE;
    bool waits = call->category == CATEGORY_WAIT;
    int64_t live = transfers || waits ? 0 : row->live;
    struct model_call_total total = {
        .process = sums->process,
        .stack = reader_stack_or_marker(reader, sums->process, row->head.stack),
        .name = call->name,
        .holder_stack = reader_stack(reader, sums->process, row->holder_stack),
        .holder_context = reader_stack(reader, sums->process, row->holder_context),
        .category = call->category,
        .action = action,
        .traits = call->traits,
        .threads = slot_number ? 0 : __builtin_popcountll(row->threads),
        .count = least(row->count, LARGEST_SANE),
        .errors = least(row->errors, row->count),
        .bytes = least(row->bytes, LARGEST_SANE),
        .total_ns = reader_duration(reader, row->ticks),
        .max_ns = reader_duration(reader, row->max_ticks),
        .first_ns = reader_time(reader, row->first),
        .last_ns = reader_time(reader, row->last),
        .live = live > 0 ? live : 0,
        .live_peak = transfers ? 0 : least(row->live_peak, LARGEST_SANE),
        .scattered = transfers ? least(row->scattered, row->count) : 0,
        .idle_waits = waits ? least(row->idle_waits, row->count) : 0,
    };
    describe_object(reader, row, &total);
    if (call->action == ACTION_FUTEX_LOCK)
        judge_futex(reader, row, call, &total);
    if (call->action != ACTION_FUTEX_LOCK || reader_records(reader, total.category))
        merge_total(sums, total, slot_number);
}

/* A call that never returned has lasted until its process's end. */
static void add_unfinished(struct call_sums *sums, const struct unfinished_call *unfinished,
                           uint32_t number)
{
    const struct event *event = &unfinished->event;
    struct reader *reader = sums->reader;
    const struct reader_call *call = reader_call(reader, event->call);
    uint64_t start_ns = reader_time(reader, event->start);
    uint64_t end_ns = reader->model->processes.items[sums->process].end_ns;
    uint64_t ticks =
        end_ns > start_ns ? (uint64_t)((double)(end_ns - start_ns) / reader->tick_ns) : 0;
    struct call_row row = {.count = 1,
                           .ticks = ticks,
                           .max_ticks = ticks,
                           .first = event->start,
                           .last = event->start + ticks,
                           .head.stack = event->stack,
                           .call = event->call};
    if (event->kind == EVENT_LOCK) {
        row.object = event->place;
        row.object_kind = OBJECT_PLACE;
        row.action = unfinished->is_shared_lock ? ACTION_SHARED_LOCK : ACTION_OTHER;
        row.holder_stack = event->holder_stack;
        row.holder_context = unfinished->holder_context;
    } else if (event->kind == EVENT_FILE) {
        row.object = event->path;
    }
    if (call)
        add_call_row(sums, &row, number);
}

void read_call_totals(struct reader *reader, process_id process)
{
    const struct life *life = &reader->lives.items[process];
    struct call_sums sums = {.reader = reader, .process = process};
    READER_EACH_ROW (listed, reader, process, ROW_CALL)
        add_call_row(&sums, listed->record, listed->thread);
    uint32_t number = life->slots.count;
    VEC_EACH (call, &reader->unfinished)
        add_unfinished(&sums, call, ++number);
    sums.reads_rest = true;
    READER_EACH_ROW (listed, reader, process, ROW_CALL_REST)
        add_call_row(&sums, listed->record, listed->thread);
    map_free(&sums.latest_slots);
}
