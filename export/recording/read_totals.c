/* Adds up the rows of a process's threads into its heap profile and its call totals. */
#include "export/base/units.h"
#include "export/recording/reader.h"

#define LARGEST_SANE (1ull << 60)

/* A thread's rows are linked newest first, so a list that does not descend has been scribbled on.
 */
static const void *next_row(struct reader *reader, ref where, ref *previous, size_t bytes)
{
    if (where && (where >= *previous || !reader->records_left)) {
        reader->damaged = true;
        return NULL;
    }
    reader->records_left -= where != 0;
    *previous = where;
    return reader_record(reader, where, bytes);
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* ---- The heap ---- */

static void add_counts(struct heap_flow *flow, const struct heap_counts *counts)
{
    flow->allocated_bytes += counts->allocated_bytes;
    flow->allocations += counts->allocations;
    flow->freed_bytes += counts->freed_bytes;
    flow->frees += counts->frees;
}

struct site_sum {
    struct model_heap_site site;
    double history[HISTORY_POINTS]; /* one thread's part may be negative */
};

static void add_row(struct site_sum *sum, const struct heap_row *row, uint32_t epoch,
                    uint32_t period)
{
    struct heap_row copy = *row;
    add_counts(&sum->site.at_end, &copy.now);
    add_counts(&sum->site.at_peak, copy.stamp.epoch == epoch ? &copy.at_peak : &copy.now);
    sum->site.temporary += copy.temporary;
    sum->site.estimated |= copy.sampled != 0;
    history_advance(copy.history, copy.stamp.period, period,
                    (float)(int64_t)(copy.now.allocated_bytes - copy.now.freed_bytes));
    for (int i = 0; i < HISTORY_POINTS; i++)
        sum->history[i] += copy.history[i];
}

static uint64_t whole_blocks(uint64_t count)
{
    return (least(count, LARGEST_SANE) + COUNT_UNIT / 2) / COUNT_UNIT;
}

/* Rounds the counts, and repairs what a kill between two stores can leave. */
static void settle_flow(struct heap_flow *flow)
{
    flow->allocated_bytes = least(flow->allocated_bytes, LARGEST_SANE);
    flow->freed_bytes = least(flow->freed_bytes, flow->allocated_bytes);
    uint64_t live = whole_blocks(flow->allocations - least(flow->frees, flow->allocations));
    live += !live && flow->freed_bytes < flow->allocated_bytes;
    flow->allocations = whole_blocks(flow->allocations);
    flow->allocations = flow->allocations < live ? live : flow->allocations;
    flow->frees = flow->allocations - live;
}

static struct model_heap_site settle_site(const struct site_sum *sum)
{
    struct model_heap_site site = sum->site;
    struct heap_flow *peak = &site.at_peak, *end = &site.at_end;
    settle_flow(peak);
    settle_flow(end);
    peak->allocated_bytes = least(peak->allocated_bytes, end->allocated_bytes);
    peak->allocations = least(peak->allocations, end->allocations);
    peak->freed_bytes = least(least(peak->freed_bytes, end->freed_bytes), peak->allocated_bytes);
    peak->frees = least(least(peak->frees, end->frees), peak->allocations);
    site.temporary = least(whole_blocks(site.temporary), end->allocations);
    for (int i = 0; i < HISTORY_POINTS; i++)
        site.history[i] = sum->history[i] > 0 && sum->history[i] < (double)LARGEST_SANE
                              ? (uint64_t)sum->history[i]
                              : 0;
    return site;
}

typedef VEC(struct site_sum) site_list;

static site_list sum_sites(struct reader *reader, process_id process, uint32_t period)
{
    const struct life *life = &reader->lives.items[process];
    uint32_t epoch = life->record->heap_stamp.epoch;
    site_list sums = {0};
    struct map positions = {0};
    VEC_EACH (slot, &life->slots) {
        const struct heap_row *row;
        for (ref where = (*slot)->heap_rows, previous = UINT32_MAX;
             (row = next_row(reader, where, &previous, sizeof *row)); where = row->next) {
            if (!row->now.allocations && !row->now.frees)
                continue;
            stack_id stack = reader_stack_or_marker(reader, row->stack);
            uint32_t *position = map_slot(&positions, stack);
            if (!*position) {
                VEC_PUSH(&sums, (struct site_sum){.site = {.process = process, .stack = stack}});
                *position = sums.count;
            }
            add_row(&sums.items[*position - 1], row, epoch, period);
        }
    }
    map_free(&positions);
    return sums;
}

static void sum_slots(const struct life *life, struct model_heap *heap)
{
    VEC_EACH (item, &life->slots) {
        const struct slot *slot = *item;
        heap->allocations += slot->allocations + slot->small_allocations;
        heap->allocated_bytes += slot->allocated_bytes + slot->small_bytes;
        for (int i = 0; i < SIZE_CLASSES; i++)
            heap->size_classes[i] += slot->size_classes[i];
    }
    for (int i = 0; i < SIZE_CLASSES; i++)
        heap->size_classes[i] = whole_blocks(heap->size_classes[i]);
}

static void mark_peak(struct reader *reader, process_id id, size_t first_site)
{
    struct model *model = reader->model;
    struct model_process *process = &model->processes.items[id];
    struct model_heap *heap = &process->heap;
    heap->peak_ns =
        least(reader_time(reader, reader->lives.items[id].record->heap_peak_time), process->end_ns);
    heap->peak_ns = heap->peak_ns < process->start_ns ? process->start_ns : heap->peak_ns;
    /* Threads report in steps, so the last few bytes may never have made a peak. */
    if (heap->leaked_bytes > heap->peak_bytes) {
        heap->peak_bytes = heap->leaked_bytes;
        heap->peak_ns = process->end_ns;
        for (size_t i = first_site; i < model->heap_sites.count; i++)
            model->heap_sites.items[i].at_peak = model->heap_sites.items[i].at_end;
    }
    struct args args = {0};
    args_set(
        &args, ARG_MESSAGE,
        model_add_format(model, "%s%s live", heap->estimated ? "~" : "", BYTES(heap->peak_bytes)));
    if (heap->peak_bytes)
        reader_add_instant(reader, reader->lives.items[id].main_thread, CATEGORY_LIBTRACE,
                           "heap peak", heap->peak_ns, &args);
}

void read_heap(struct reader *reader, process_id id)
{
    struct model *model = reader->model;
    const struct life *life = &reader->lives.items[id];
    struct model_process *process = &model->processes.items[id];
    struct model_heap *heap = &process->heap;
    uint32_t flags = life->record->flags;
    heap->estimated = flags & HEAP_SAMPLED;
    heap->unseen = !reader_records(reader, CATEGORY_HEAP) || reader->header->was_paused ||
                   reader->header->lost_threads ||
                   (flags & (UNSEEN_MALLOC | UNSEEN_SANDBOX | UNSEEN_BLOCKS));
    double age_ticks = (double)(process->end_ns - process->start_ns) / reader->tick_ns;
    uint32_t period =
        history_period(age_ticks < (double)LARGEST_SANE ? (uint64_t)age_ticks : LARGEST_SANE);
    heap->history_step_ns = reader_duration(reader, 1ull << period / ROW_HISTORY_POINTS);
    heap->history_count = period % ROW_HISTORY_POINTS;
    sum_slots(life, heap);

    size_t first_site = model->heap_sites.count;
    site_list sums = sum_sites(reader, id, period);
    VEC_EACH (sum, &sums) {
        struct model_heap_site site = settle_site(sum);
        heap->peak_bytes += site.at_peak.allocated_bytes - site.at_peak.freed_bytes;
        heap->leaked_bytes += site.at_end.allocated_bytes - site.at_end.freed_bytes;
        VEC_PUSH(&model->heap_sites, site);
    }
    VEC_FREE(&sums);
    mark_peak(reader, id, first_site);
}

/* ---- Calls ---- */

struct call_sums {
    struct reader *reader;
    process_id process;
    struct map positions, latest_slots;
};

static void merge_total(struct call_sums *sums, struct model_call_total row, uint32_t slot_number)
{
    struct model *model = sums->reader->model;
    uint64_t key = hash_mix(0, (uint64_t)row.stack << 32 | row.name);
    key = hash_mix(key, (uint64_t)row.object << 32 | row.category << 8 | row.action);
    key = hash_mix(key, (uint64_t)row.holder_stack << 32 | row.holder_context);
    uint32_t *position = map_slot(&sums->positions, key),
             *latest_slot = map_slot(&sums->latest_slots, key);
    row.threads = *latest_slot != slot_number;
    *latest_slot = slot_number;
    if (!*position) {
        VEC_PUSH(&model->call_totals, row);
        *position = model->call_totals.count;
        return;
    }
    struct model_call_total *total = &model->call_totals.items[*position - 1];
    total->threads += row.threads;
    total->count += row.count;
    total->errors += row.errors;
    total->bytes += row.bytes;
    total->total_ns += row.total_ns;
    total->live += row.live;
    total->live_peak += row.live_peak;
    total->max_ns = total->max_ns > row.max_ns ? total->max_ns : row.max_ns;
    total->first_ns = least(total->first_ns, row.first_ns);
    total->last_ns = total->last_ns > row.last_ns ? total->last_ns : row.last_ns;
}

static void add_call_row(struct call_sums *sums, const struct call_row *row, uint32_t slot_number)
{
    struct reader *reader = sums->reader;
    const struct reader_call *call = row->count ? reader_call(reader, row->call) : NULL;
    uint8_t action = row->action;
    if (!call || action >= ACTION_COUNT || call->category == CATEGORY_THREAD)
        return;
    int64_t live = row->live, live_peak = row->live_peak;
    merge_total(sums,
                (struct model_call_total){
                    .process = sums->process,
                    .stack = reader_stack_or_marker(reader, row->stack),
                    .name = call->name,
                    .object = row->object_kind == OBJECT_PLACE
                                  ? reader_object(reader, row->object)
                                  : reader_name(reader, (ref)row->object),
                    .holder_stack = reader_stack(reader, row->holder_stack),
                    .holder_context = reader_stack(reader, row->holder_context),
                    .category = call->category,
                    .action = action,
                    .count = least(row->count, LARGEST_SANE),
                    .errors = least(row->errors, row->count),
                    .bytes = least(row->bytes, LARGEST_SANE),
                    .total_ns = reader_duration(reader, row->ticks),
                    .max_ns = reader_duration(reader, row->max_ticks),
                    .first_ns = reader_time(reader, row->first),
                    .last_ns = reader_time(reader, row->last),
                    .live = live > 0 ? live : 0,
                    .live_peak = live_peak > 0 ? live_peak : 0,
                },
                slot_number);
}

/* A call that never returned has lasted until its process's end. */
static void add_unfinished(struct call_sums *sums, const struct event *event, uint32_t number)
{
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
                           .stack = event->stack,
                           .call = event->call};
    if (event->kind == EVENT_LOCK) {
        row.object = event->object;
        row.object_kind = OBJECT_PLACE;
        row.holder_stack = event->extra;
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
    uint32_t number = 0;
    VEC_EACH (slot, &life->slots) {
        const struct call_row *row;
        number++;
        for (ref where = (*slot)->call_rows, previous = UINT32_MAX;
             (row = next_row(reader, where, &previous, sizeof *row)); where = row->next)
            add_call_row(&sums, row, number);
    }
    VEC_EACH (event, &reader->unfinished)
        add_unfinished(&sums, event, ++number);
    map_free(&sums.positions);
    map_free(&sums.latest_slots);
}
