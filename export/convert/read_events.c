/* The timeline. */
#include <math.h>

#include "export/convert/futexes.h"
#include "export/convert/lock_holders.h"

enum { HEAP_COUNTER_STEPS = 512, HEAP_COUNTER_GAP_NS = 1000000 };
#define LOCK_FLOW (1ull << 63) /* other flows are a process's id, or a thread's birth number */

/* One event on its way into the model. */
struct entry {
    struct reader *reader;
    process_id process;
    const struct event *recorded;
    const struct reader_call *call;
    struct model_event event;
    struct args args;
};

static void set_unless_zero(struct args *args, enum arg arg, uint64_t value)
{
    if (value)
        args_set(args, arg, value);
}

static uint64_t end_of(const struct entry *entry)
{
    return entry->event.start_ns + (entry->event.duration_ns > 0 ? entry->event.duration_ns : 0);
}

static bool has_ended(const struct entry *entry)
{
    return entry->event.duration_ns >= 0 && entry->recorded->error != ERROR_ABANDONED;
}

/* A point for each allocation would double an exact trace, and look the same. */
static void add_heap_point(const struct entry *entry)
{
    const struct life *life = &entry->reader->lives.items[entry->process];
    const struct model_counter *counter =
        &entry->reader->model->counters.items[life->counter_base + COUNTER_HEAP];
    double live = (double)entry->recorded->live_bytes;
    const struct model_point *last = counter->points.count ? VEC_LAST(&counter->points) : NULL;
    if (!last || entry->event.start_ns - last->time_ns > HEAP_COUNTER_GAP_NS ||
        fabs(live - last->value) * HEAP_COUNTER_STEPS >= (double)life->record->heap_peak_bytes)
        reader_add_point(entry->reader, entry->process, COUNTER_HEAP, entry->event.start_ns, live);
}

static void describe_waker(struct entry *entry)
{
    struct reader *reader = entry->reader;
    int32_t tid = waker_tid(entry->recorded->waker);
    /* In another pid namespace, the number would be taken for another thread's. */
    if (!tid || !has_ended(entry) || reader->lives.items[entry->process].foreign_ids)
        return;
    args_set(&entry->args, ARG_WOKEN_BY, tid);
    args_set(&entry->args, ARG_WAKING_NS,
             reader_duration(reader, waker_delay_ticks(entry->recorded->waker)));
}

static void describe_file(struct entry *entry, const void *data)
{
    const struct event *event = entry->recorded;
    struct reader *reader = entry->reader;
    uint8_t action = entry->call->action;
    string_id path = reader_name(reader, event->path);
    set_unless_zero(&entry->args, ARG_PATH, path);
    if (entry->call->category == CATEGORY_LOCK)
        set_unless_zero(&entry->args, ARG_LOCK, path);
    if (event->fd >= 0)
        args_set(&entry->args, ARG_FD, event->fd);
    if (!has_ended(entry))
        return;
    if ((action == ACTION_READ || action == ACTION_WRITE) && !event->error)
        args_set(&entry->args, ARG_BYTES, event_bytes(event));
    describe_waker(entry);
    if (action == ACTION_OPEN || action == ACTION_CREATE || action == ACTION_CLOSE)
        reader_add_point(reader, entry->process, COUNTER_FILES, end_of(entry),
                         (double)(int64_t)event_bytes(event));
    if (data)
        args_set(&entry->args, ARG_DATA, model_add_text(reader->model, data, event->data_bytes));
}

static void add_lock_arrow(const struct entry *entry, thread_id holder)
{
    struct reader *reader = entry->reader;
    uint64_t acquired_ns = end_of(entry) - 1;
    uint64_t earlier_ns = reader_duration(reader, entry->recorded->ticks_since_release) + 1;
    uint64_t released_ns = acquired_ns - entry->event.start_ns > earlier_ns
                               ? acquired_ns - earlier_ns
                               : entry->event.start_ns;
    struct args out = {0}, in = {0};
    args_set(&out, ARG_FLOW_OUT, LOCK_FLOW | ++reader->flows);
    args_set(&in, ARG_FLOW_IN, LOCK_FLOW | reader->flows);
    reader_add_instant(reader, holder, CATEGORY_LOCK, "lock released", released_ns, &out);
    reader_add_instant(reader, entry->event.thread, CATEGORY_LOCK, "lock acquired", acquired_ns,
                       &in);
}

static void describe_lock(struct entry *entry)
{
    const struct event *event = entry->recorded;
    struct reader *reader = entry->reader;
    args_set(&entry->args, ARG_LOCK, reader_lock(reader, event->place).name);
    set_unless_zero(
        &entry->args, ARG_HOLDER_CALLER,
        reader_caller(reader, reader_stack(reader, entry->process, event->holder_stack)));
    int32_t tid = event->holder_tid;
    if (!tid || tid == INT32_MIN)
        return;
    /* The owner of a shared mutex may be in another process. */
    thread_id holder = tid < 0 ? lock_holders_thread(reader, -tid, end_of(entry)) : 0;
    bool is_noted = tid > 0 && (event->holder_stack || event->ticks_since_release);
    tid = abs(tid);
    if (!holder && (is_noted || tid == reader->lives.items[entry->process].record->pid ||
                    map_get(&reader->threads, (uint64_t)entry->process << 32 | (uint32_t)tid)))
        holder = reader_thread(reader, entry->process, tid, entry->event.start_ns);
    args_set(&entry->args, ARG_HOLDER, holder ? reader->model->threads.items[holder].tid : tid);
    if (holder && holder != entry->event.thread && !event->error && entry->event.duration_ns > 2)
        add_lock_arrow(entry, holder);
}

static void describe_exec(struct entry *entry)
{
    struct reader *reader = entry->reader;
    process_id successor = reader->lives.items[entry->process].successor;
    uint64_t end_ns = reader->model->processes.items[entry->process].end_ns;
    /* A name that libc looked up in PATH is no path. */
    string_id program = reader_name(reader, entry->recorded->path);
    set_unless_zero(&entry->args,
                    *model_string(reader->model, program) == '/' ? ARG_PATH : ARG_MESSAGE, program);
    if (entry->event.duration_ns == DURATION_UNFINISHED && successor) {
        entry->event.duration_ns =
            end_ns > entry->event.start_ns ? (int64_t)(end_ns - entry->event.start_ns) : 0;
        args_set(&entry->args, ARG_FLOW_OUT, successor);
    }
}

static void name_thread(const struct entry *entry)
{
    const struct event *event = entry->recorded;
    string_id id = reader_field(entry->reader, event->thread_name, sizeof event->thread_name);
    reader_name_thread(entry->reader, entry->event.thread, id, event->given_name);
}

/* Returns false for a kind that does not exist. */
static bool describe(struct entry *entry, const void *data)
{
    const struct event *event = entry->recorded;
    struct reader *reader = entry->reader;
    switch (event->kind) {
    case EVENT_HEAP:
        entry->event.duration_ns = DURATION_INSTANT;
        add_heap_point(entry);
        /* fall through */
    case EVENT_MAP:
        args_set(&entry->args, ARG_BYTES, event->bytes);
        args_set(&entry->args, ARG_ADDRESS, event->address);
        set_unless_zero(&entry->args, ARG_PATH, reader_name(reader, event->mapped_path));
        return true;
    case EVENT_FILE:
        describe_file(entry, data);
        return true;
    case EVENT_WAIT:
    case EVENT_LOCK:
        if (event->kind == EVENT_LOCK && entry->call->category == CATEGORY_LOCK)
            describe_lock(entry);
        else
            set_unless_zero(&entry->args, ARG_OBJECT, reader_lock(reader, event->place).name);
        if (event->kind == EVENT_WAIT)
            describe_waker(entry);
        return true;
    case EVENT_CHILD:
        set_unless_zero(&entry->args, ARG_FLOW_OUT, map_get(&reader->processes, event->child));
        return true;
    case EVENT_EXEC:
        describe_exec(entry);
        return true;
    case EVENT_THREAD_CREATE:
        set_unless_zero(&entry->args, ARG_FLOW_OUT, event->error ? 0 : event->birth);
        return true;
    case EVENT_THREAD_START:
        entry->event.duration_ns = DURATION_INSTANT;
        set_unless_zero(&entry->args, ARG_FLOW_IN, event->birth);
        return true;
    case EVENT_THREAD_END:
        entry->event.duration_ns = DURATION_INSTANT;
        name_thread(entry);
        return true;
    default:
        return false;
    }
}

void read_event(struct reader *reader, process_id process, const struct event *event,
                bool unfinished, const void *data)
{
    uint64_t start_ns = reader_time(reader, event->start);
    if (start_ns < reader->model->processes.items[process].start_ns)
        start_ns = reader->model->processes.items[process].start_ns;
    if (event->kind == EVENT_MAPPED_BYTES) {
        reader_add_point(reader, process, COUNTER_MAPPED, start_ns, (double)(int64_t)event->bytes);
        return;
    }
    const struct reader_call *call = reader_call(reader, event->call);
    if (!call)
        return;
    struct reader_call judged = futex_judge(reader, process, call, event->stack);
    call = &judged;
    uint64_t end_ns = reader_time(reader, event->end);
    struct entry entry; /* not cleared whole: this runs for every event */
    entry.reader = reader;
    entry.process = process;
    entry.recorded = event;
    entry.call = call;
    entry.args.present = 0;
    entry.event = (struct model_event){
        .start_ns = start_ns,
        .duration_ns = unfinished          ? DURATION_UNFINISHED
                       : end_ns > start_ns ? (int64_t)(end_ns - start_ns)
                                           : 0,
        .thread = reader_thread(reader, process, event->tid, start_ns),
        .name = call->name,
        .stack = reader_stack(reader, process, event->stack),
        .category = call->category,
    };
    if (!describe(&entry, data)) {
        reader->damaged = true;
        return;
    }
    if (event->error == ERROR_ABANDONED)
        args_set(&entry.args, ARG_MESSAGE,
                 model_add_string(reader->model, "left by a jump or a cancellation"));
    else
        set_unless_zero(&entry.args, ARG_ERRNO, event->error);
    if (reader->lives.items[process].latest_ns < end_of(&entry))
        reader->lives.items[process].latest_ns = end_of(&entry);
    if (reader_records(reader, call->category))
        model_add_event(reader->model, entry.event, &entry.args);
}
