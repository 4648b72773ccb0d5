/* Adds up the heap rows of a process's threads into its profile. */
#include "export/base/units.h"
#include "export/convert/base/reader.h"
#include "export/convert/memory/recent_heap.h"
#include "preload/format/history.h"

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

/* Of the whole process, or of the tag being read. */
struct peak {
    uint32_t epoch;
    uint64_t time;
};

static struct peak find_peak(struct reader *reader, const struct recorded_process *record)
{
    const struct tag_level *level;
    ref where = reader->tag ? record->tag_levels : 0;
    for (int left = UINT16_MAX; left && (level = reader_record(reader, where, sizeof *level));
         left--, where = level->next)
        if (level->scope.generation == reader->generation && level->scope.tag == reader->tag)
            return (struct peak){level->epoch, level->peak_time};
    return (struct peak){record->heap_stamp.epoch, record->heap_peak_time};
}

static struct heap_counts counts_at_peak(const struct reader *reader,
                                         const struct listed_row *listed, uint32_t epoch)
{
    const struct heap_row *row = listed->record;
    const struct tagged_heap_row *tagged = listed->record;
    if (listed->head.sharing == ROW_OF_TREE)
        return (struct heap_counts){0};
    if (!reader->tag)
        return row->stamp.epoch == epoch ? row->at_peak : row->now;
    return tagged->epoch == epoch ? tagged->at_peak : row->now;
}

static void add_row(struct site_sum *sum, struct heap_row copy, struct heap_counts at_peak,
                    uint32_t period)
{
    add_counts(&sum->site.at_end, &copy.now);
    add_counts(&sum->site.at_peak, &at_peak);
    sum->site.temporary += copy.temporary;
    sum->site.fresh_bytes += (uint64_t)copy.fresh_units * FRESH_UNIT_BYTES;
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

/* The sum of a process's ROW_HEAP_REST is the one without a stack. */
static site_list sum_sites(struct reader *reader, process_id process, uint32_t epoch,
                           uint32_t period)
{
    site_list sums = {0};
    struct map positions = {0};
    struct recent_heap recent = recent_heap_open(reader, process, period);
    VEC_EACH (listed, &reader->lives.items[process].rows) {
        const struct heap_row *row = listed->record;
        bool is_rest = reader_wants(reader, listed->head, ROW_HEAP_REST);
        if ((!is_rest && !reader_wants(reader, listed->head, ROW_HEAP)) ||
            (!row->now.allocations && !row->now.frees))
            continue;
        stack_id stack = is_rest ? 0 : reader_stack_or_marker(reader, process, listed->head.stack);
        uint32_t *position = map_slot(&positions, stack + 1ull);
        if (!*position || !sums.items) {
            VEC_PUSH(&sums, (struct site_sum){.site = {.process = process, .stack = stack}});
            *position = sums.count;
        }
        struct site_sum *sum = &sums.items[*position - 1];
        struct heap_row copy = *row;
        add_row(sum, copy, counts_at_peak(reader, listed, epoch), period);
        recent_heap_add(&recent, row, &copy, stack);
        const struct reader_call *allocator = row->call ? reader_call(reader, row->call) : NULL;
        if (allocator)
            sum->site.allocator = allocator->name;
    }
    recent_heap_close(&recent);
    map_free(&positions);
    return sums;
}

static void sum_slots(const struct reader *reader, const struct life *life, struct model_heap *heap)
{
    VEC_EACH (item, &life->slots) {
        const struct slot *slot = *item;
        if (slot->generation != reader->generation)
            continue;
        heap->allocations +=
            slot->allocations + slot->small_allocations - slot->discarded_allocations;
        heap->allocated_bytes += slot->allocated_bytes + slot->small_bytes - slot->discarded_bytes;
        for (int i = 0; i < SIZE_CLASSES; i++)
            heap->size_classes[i] += slot->size_classes[i];
    }
    for (int i = 0; i < SIZE_CLASSES; i++)
        heap->size_classes[i] = whole_blocks(heap->size_classes[i]);
}

static void mark_peak(struct reader *reader, process_id id, struct model_heap *heap,
                      uint64_t peak_time, size_t first_site)
{
    struct model *model = reader->model;
    struct model_process *process = &model->processes.items[id];
    heap->peak_ns = least(reader_time(reader, peak_time), process->end_ns);
    heap->peak_ns = heap->peak_ns < process->start_ns ? process->start_ns : heap->peak_ns;
    /* Threads report in steps, so the last few bytes may never have made a peak. */
    if (heap->leaked_bytes > heap->peak_bytes) {
        heap->peak_bytes = heap->leaked_bytes;
        heap->peak_ns = process->end_ns;
        for (size_t i = first_site; i < reader->totals->heap_sites.count; i++)
            reader->totals->heap_sites.items[i].at_peak =
                reader->totals->heap_sites.items[i].at_end;
    }
    struct args args = {0};
    args_set(
        &args, ARG_MESSAGE,
        model_add_format(model, "%s%s live", heap->estimated ? "~" : "", BYTES(heap->peak_bytes)));
    if (heap->peak_bytes && !reader->tag)
        reader_add_instant(reader, reader->lives.items[id].main_thread, CATEGORY_LIBTRACE,
                           "heap peak", heap->peak_ns, &args);
}

/* A group's bytes count in its members' heaps, and not again in its own. */
static void read_sites_of_group(struct reader *reader, process_id id, struct model_heap *heap)
{
    site_list sums = sum_sites(reader, id, 0, 0);
    VEC_EACH (sum, &sums) {
        struct model_heap_site site = settle_site(sum);
        memset(site.history, 0, sizeof site.history);
        heap->estimated |= site.estimated;
        if (site.stack)
            VEC_PUSH(&reader->totals->heap_sites, site);
    }
    VEC_FREE(&sums);
}

/* A running process goes on while we read. So the slow part, naming its stacks, comes first, and
 * its history then ends where its rows have got to. */
static uint32_t read_period(struct reader *reader, process_id id, struct model_heap *heap)
{
    const struct model_process *process = &reader->model->processes.items[id];
    unsigned top = reader->header->top_recent_scale;
    double age =
        (double)(process->end_ns - process->start_ns - reader->lives.items[id].loading_ns) /
        reader->tick_ns;
    uint32_t period =
        history_period(age < (double)LARGEST_SANE ? (uint64_t)age : LARGEST_SANE, top);
    if (process->end == END_RUNNING) {
        READER_EACH_ROW (listed, reader, id, ROW_HEAP)
            if (((const struct heap_row *)listed->record)->now.allocations)
                reader_stack_or_marker(reader, id, listed->head.stack);
        uint32_t latest = reader->lives.items[id].record->heap_stamp.period;
        period = period_is_before(period, latest) ? latest : period;
    }
    unsigned scale = period_scale(period), finest = finest_scale(scale, top);
    heap->history_step_ns = reader_duration(reader, 1ull << scale);
    heap->history_count = period % HISTORY_POINTS;
    heap->recent_scales = least(scale - finest, 2ull * RECENT_SCALES);
    heap->recent_steps = heap->recent_scales ? period_age(period, top) >> finest : 0;
    return period;
}

void read_heap(struct reader *reader, process_id id, struct model_heap *heap)
{
    const struct life *life = &reader->lives.items[id];
    if (!life->record) {
        read_sites_of_group(reader, id, heap);
        return;
    }
    uint32_t flags = life->record->flags;
    heap->estimated = flags & HEAP_SAMPLED;
    heap->unseen = !reader_records(reader, CATEGORY_HEAP) ||
                   (reader->header->was_paused && !reader->tag) || reader->header->lost_threads ||
                   (flags & (UNSEEN_MALLOC | UNSEEN_PYTHON_HEAP | UNSEEN_SANDBOX | UNSEEN_BLOCKS));
    uint32_t period = read_period(reader, id, heap);
    if (!reader->tag)
        sum_slots(reader, life, heap);

    size_t first_site = reader->totals->heap_sites.count;
    struct peak peak = find_peak(reader, life->record);
    site_list sums = sum_sites(reader, id, peak.epoch, period);
    VEC_EACH (sum, &sums) {
        struct model_heap_site site = settle_site(sum);
        heap->peak_bytes += site.at_peak.allocated_bytes - site.at_peak.freed_bytes;
        heap->leaked_bytes += site.at_end.allocated_bytes - site.at_end.freed_bytes;
        if (reader->tag) { /* the threads' exact counts are not kept by tag */
            heap->allocations += site.at_end.allocations;
            heap->allocated_bytes += site.at_end.allocated_bytes;
        }
        if (site.stack)
            VEC_PUSH(&reader->totals->heap_sites, site);
    }
    VEC_FREE(&sums);
    reader_doubt_histories(reader, id, first_site);
    mark_peak(reader, id, heap, peak.time, first_site);
}
