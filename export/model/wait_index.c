#include "export/model/wait_index.h"

#include "export/base/numbers.h"
#include "export/model/timeline.h"
#include "preload/format/times.h"
#include "symbolize/base/memory.h"

/* What the totals know about the calls of a name on an object. */
enum fact { NEEDS_WAKER = 1, WRITES_TO_SOCKET = 2 };

struct gathering {
    struct wait_index *index;
    struct map facts;
    struct map starters, started; /* threads, by a flow */
    uint64_t least_ns;
};

static void list_facts(struct gathering *gathering, const struct model *model)
{
    VEC_EACH (total, &model->totals.call_totals) {
        bool is_socket =
            total->file_kind == FILE_STREAM_SOCKET || total->file_kind == FILE_MESSAGE_SOCKET;
        bool needs_waker =
            total->traits & (TRAIT_AWAITS_SIGNAL | TRAIT_AWAITS_POST | TRAIT_ACCEPTS) ||
            (total->action == ACTION_READ && (is_socket || total->file_kind == FILE_PIPE));
        string_id path = total->category == CATEGORY_IO ? total->object : 0;
        *map_slot(&gathering->facts, (uint64_t)total->name << 32 | path) |=
            (needs_waker ? NEEDS_WAKER : 0) |
            (is_socket && total->action == ACTION_WRITE ? WRITES_TO_SOCKET : 0);
    }
}

static uint64_t arg_of(const struct args *args, enum arg arg)
{
    return args->present >> arg & 1 ? args->values[arg] : 0;
}

static struct indexed_call describe(const struct gathering *gathering,
                                    const struct model_event *event, const struct args *args)
{
    const struct model *model = gathering->index->model;
    uint64_t end_ns = model_event_end_ns(event);
    lower_to(&end_ns, model->processes.items[model->threads.items[event->thread].process].end_ns);
    bool has_succeeded = event->duration_ns >= 0 && !arg_of(args, ARG_ERRNO);
    bool is_lock = event->category == CATEGORY_LOCK && has_succeeded && arg_of(args, ARG_HOLDER);
    uint32_t facts =
        map_get(&gathering->facts, (uint64_t)event->name << 32 | arg_of(args, ARG_PATH));
    return (struct indexed_call){.start_ns = event->start_ns,
                                 .end_ns = end_ns,
                                 .woken_ns = time_between(arg_of(args, ARG_WAKING_NS), end_ns),
                                 .thread = event->thread,
                                 .name = event->name,
                                 .stack = event->stack,
                                 .waker =
                                     (int32_t)arg_of(args, is_lock ? ARG_HOLDER : ARG_WOKEN_BY),
                                 .is_lock = is_lock,
                                 .needs_waker = has_succeeded && facts & NEEDS_WAKER &&
                                                event->duration_ns >= MEASURED_CALL_NS,
                                 .is_reply = has_succeeded && facts & WRITES_TO_SOCKET};
}

static void add_call(struct gathering *gathering, struct indexed_call call, size_t most)
{
    struct wait_index *index = gathering->index;
    if (index->calls.count && VEC_LAST(&index->calls)->thread == call.thread &&
        VEC_LAST(&index->calls)->end_ns > call.start_ns) {
        struct indexed_call *outer = VEC_LAST(&index->calls);
        if (!outer->waker && !call.is_lock) {
            outer->waker = call.waker;
            outer->woken_ns = call.woken_ns;
        }
        return;
    }
    if (call.end_ns - call.start_ns >= gathering->least_ns)
        VEC_PUSH(&index->calls, call);
    while (index->calls.count > most) {
        gathering->least_ns = 2 * gathering->least_ns + BRIEF_CALL_NS;
        VEC_KEEP_IF(kept, &index->calls, kept->end_ns - kept->start_ns >= gathering->least_ns);
        index->whole_ns = UINT64_MAX;
    }
}

/* An arrow leads from the call that starts a thread or a process to its first event. */
static void note_arrows(struct gathering *gathering, const struct model_event *event,
                        const struct args *args)
{
    if (arg_of(args, ARG_FLOW_OUT))
        *map_slot(&gathering->starters, args->values[ARG_FLOW_OUT]) = event->thread;
    if (arg_of(args, ARG_FLOW_IN))
        *map_slot(&gathering->started, args->values[ARG_FLOW_IN]) = event->thread;
}

static void list_threads(struct gathering *gathering)
{
    struct wait_index *index = gathering->index;
    const struct model *model = index->model;
    index->earlier_threads = xcalloc(model->threads.count, sizeof *index->earlier_threads);
    for (thread_id id = 1; id < model->threads.count; id++) {
        uint32_t *latest = map_slot(&index->latest_threads, (uint32_t)model->threads.items[id].tid);
        index->earlier_threads[id] = *latest;
        *latest = id;
    }
    for (size_t i = 0; i < gathering->started.capacity; i++) {
        const struct map_entry *arrow = &gathering->started.entries[i];
        if (arrow->used)
            *map_slot(&index->creators, arrow->value) = map_get(&gathering->starters, arrow->key);
    }
}

static int earliest_first(const void *left, const void *right)
{
    return COMPARE(((const struct span_of_time *)left)->start_ns,
                   ((const struct span_of_time *)right)->start_ns);
}

/* Sorts them, and makes each end no sooner than those before it. */
static void order_spans(struct span_of_time *spans, size_t count)
{
    qsort(spans, count, sizeof *spans, earliest_first);
    for (size_t i = 1; i < count; i++)
        raise_to(&spans[i].end_ns, spans[i - 1].end_ns);
}

static bool touches(const struct model_event *event, const struct span_of_time *spans, size_t count)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (spans[middle].end_ns < event->start_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && spans[low].start_ns <= model_event_end_ns(event);
}

void wait_index_build(struct wait_index *index, const struct model *model,
                      struct span_of_time *spans, size_t count, size_t most)
{
    *index = (struct wait_index){.model = model};
    struct gathering gathering = {.index = index};
    list_facts(&gathering, model);
    order_spans(spans, count);
    struct timeline timeline;
    for (timeline_open(&timeline, model); timeline_next(&timeline);) {
        const struct model_event *event = &timeline.event;
        if (event->category == CATEGORY_LIBTRACE && arg_of(timeline.args, ARG_COUNT))
            raise_to(&index->whole_ns, event->start_ns); /* the ring lost events up to here */
        if (event->category == CATEGORY_THREAD)
            note_arrows(&gathering, event, timeline.args);
        if (event->category >= CATEGORY_MMAP && event->category <= CATEGORY_THREAD &&
            event->duration_ns != DURATION_INSTANT && touches(event, spans, count))
            add_call(&gathering, describe(&gathering, event, timeline.args), most);
    }
    timeline_close(&timeline);
    list_threads(&gathering);
    map_free(&gathering.facts);
    map_free(&gathering.starters);
    map_free(&gathering.started);
}

void wait_index_free(struct wait_index *index)
{
    VEC_FREE(&index->calls);
    map_free(&index->creators);
    map_free(&index->latest_threads);
    free(index->earlier_threads);
}

const struct indexed_call *wait_index_call_before(const struct wait_index *index, thread_id thread,
                                                  uint64_t time_ns)
{
    const struct indexed_call *calls = index->calls.items;
    size_t low = 0, high = index->calls.count;
    while (low < high) {
        const struct indexed_call *middle = &calls[(low + high) / 2];
        if (middle->thread != thread ? middle->thread < thread : middle->start_ns < time_ns)
            low = middle - calls + 1;
        else
            high = middle - calls;
    }
    return low && calls[low - 1].thread == thread ? &calls[low - 1] : NULL;
}

thread_id wait_index_thread(const struct wait_index *index, int32_t tid, uint64_t time_ns)
{
    const struct model *model = index->model;
    thread_id id = map_get(&index->latest_threads, (uint32_t)tid);
    while (id && model->processes.items[model->threads.items[id].process].start_ns > time_ns)
        id = index->earlier_threads[id];
    return id;
}
