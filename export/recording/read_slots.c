/* The threads' slots: their names, and the calls that they are still in. */
#include "export/recording/reader.h"

struct holding {
    struct held_lock lock;
    int32_t tid;
};

typedef VEC(struct holding) holding_list;

static uint32_t pending_count(const struct slot *slot)
{
    uint32_t count = slot->pending_count;
    return count < MAX_PENDING_CALLS ? count : MAX_PENDING_CALLS;
}

void read_slots(struct reader *reader)
{
    for (process_id id = 1; id < reader->lives.count; id++) {
        struct life *life = &reader->lives.items[id];
        const struct recorded_track *track;
        for (ref where = life->record ? life->record->tracks : 0;
             (track = reader_record_once(reader, where, sizeof *track)); where = track->next)
            reader_name_thread(reader, reader_track(reader, id, track->number), 0, track->name);
        const struct slot *slot;
        for (ref where = life->record ? life->record->slots : 0;
             (slot = reader_record_once(reader, where, sizeof *slot)); where = slot->next) {
            VEC_PUSH(&life->slots, slot);
            string_id name = reader_field(reader, slot->name, sizeof slot->name);
            thread_id thread = reader_thread(reader, id, slot->tid, UINT64_MAX);
            if (slot->tid > 0 && !slot->in_handler)
                reader_name_thread(reader, thread, name, slot->given_name);
            for (uint32_t i = 0; i < pending_count(slot); i++)
                if (life->latest_ns < reader_time(reader, slot->pending[i].event.start))
                    life->latest_ns = reader_time(reader, slot->pending[i].event.start);
        }
    }
}

static int compare_holdings(const void *left, const void *right)
{
    const struct holding *a = left, *b = right;
    return a->lock.address != b->lock.address ? COMPARE(a->lock.address, b->lock.address)
                                              : COMPARE(a->tid, b->tid);
}

static holding_list list_holdings(const struct life *life)
{
    holding_list holdings = {0};
    VEC_EACH (item, &life->slots) {
        const struct slot *slot = *item;
        for (uint64_t i = 0; slot->tid > 0 && i < slot->held.count && i < MAX_HELD_LOCKS; i++)
            VEC_PUSH(&holdings, (struct holding){slot->held.locks[i], slot->tid});
    }
    VEC_SORT(&holdings, compare_holdings);
    return holdings;
}

static size_t first_holding(const holding_list *holdings, uint64_t address)
{
    size_t low = 0, high = holdings->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (holdings->items[middle].lock.address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_blocked(struct reader *reader, process_id process, const struct event *event,
                        int32_t holder_tid, ref holder_stack)
{
    const struct reader_call *call = reader_call(reader, event->call);
    if (!call || call->category == CATEGORY_THREAD)
        return;
    uint64_t start_ns = reader_time(reader, event->start);
    struct model_blocked blocked = {
        .thread = reader_thread(reader, process, event->tid, start_ns),
        .holder = holder_tid > 0 ? reader_thread(reader, process, holder_tid, start_ns) : 0,
        .name = call->name,
        .stack = reader_stack(reader, event->stack),
        .holder_stack = reader_stack(reader, holder_stack),
        .start_ns = start_ns,
        .category = call->category,
        .traits = call->traits,
    };
    if (event->kind == EVENT_FILE)
        blocked.object = reader_name(reader, event->path);
    else if (event->kind == EVENT_LOCK || event->kind == EVENT_WAIT)
        blocked.object = reader_object(reader, event->place);
    VEC_PUSH(&reader->model->blocked, blocked);
}

static void read_pending_call(struct reader *reader, process_id process, struct pending_call call,
                              const holding_list *holdings)
{
    enum { MAX_HOLDERS = 64 };
    struct event *event = &call.event;
    event->error = 0;
    int32_t previous_tid = 0;
    ref holder_context = 0;
    size_t first =
        event->kind == EVENT_LOCK ? first_holding(holdings, call.lock_address) : holdings->count;
    for (size_t i = first; i < holdings->count && i - first < MAX_HOLDERS; i++) {
        const struct holding *holding = &holdings->items[i];
        if (holding->lock.address != call.lock_address || holding->tid == previous_tid)
            continue;
        event->holder_tid = previous_tid = holding->tid;
        event->holder_stack = holding->lock.stack & ~HELD_BY_ONE_FRAME;
        holder_context = holding->lock.context;
        add_blocked(reader, process, event, holding->tid, event->holder_stack);
    }
    int32_t awaited_tid = event->kind == EVENT_LOCK   ? event->holder_tid
                          : event->kind == EVENT_WAIT ? event->joined_tid
                                                      : 0;
    if (!previous_tid)
        add_blocked(reader, process, event, awaited_tid, 0);
    read_event(reader, process, event, true, NULL);
    VEC_PUSH(&reader->unfinished, (struct unfinished_call){*event, holder_context});
}

static void read_open_zones(struct reader *reader, process_id process, const struct slot *slot)
{
    const struct open_zones *open = reader_record_once(reader, slot->open_zones, sizeof *open);
    for (uint32_t i = 0; open && i < open->count && i < MAX_OPEN_ZONES; i++) {
        struct open_zone zone = open->zones[i];
        struct event event = {.start = zone.start,
                              .site = zone.site,
                              .number = zone.value,
                              .zone_flags = zone.flags,
                              .tid = slot->tid,
                              .kind = EVENT_ZONE};
        if (zone.site)
            read_user_event(reader, process, &event, true);
    }
}

void read_pending(struct reader *reader, process_id process)
{
    const struct life *life = &reader->lives.items[process];
    holding_list holdings = list_holdings(life);
    reader->unfinished.count = 0;
    VEC_EACH (slot, &life->slots) {
        read_open_zones(reader, process, *slot);
        for (uint32_t i = 0; i < pending_count(*slot); i++)
            read_pending_call(reader, process, (*slot)->pending[i], &holdings);
    }
    VEC_FREE(&holdings);
}
