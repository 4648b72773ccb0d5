/* The threads' slots: their names, and the calls that they are still in. */
#include "export/convert/futexes.h"
#include "export/convert/lock_holders.h"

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
    lock_holders_list(reader);
}

static struct model_blocked describe_blocked(struct reader *reader, process_id process,
                                             const struct event *event, struct reader_call call)
{
    uint64_t start_ns = reader_time(reader, event->start);
    struct model_blocked blocked = {
        .thread = reader_thread(reader, process, event->tid, start_ns),
        .name = call.name,
        .stack = reader_stack(reader, process, event->stack),
        .start_ns = start_ns,
        .category = call.category,
        .traits = call.traits,
    };
    if (event->kind == EVENT_FILE) {
        blocked.object = reader_name(reader, event->path);
        blocked.variable.symbol = call.category == CATEGORY_LOCK ? blocked.object : 0;
    } else if (event->kind == EVENT_LOCK || event->kind == EVENT_WAIT) {
        struct reader_lock lock = reader_lock(reader, event->place);
        blocked.object = lock.name;
        blocked.variable = lock.variable;
    }
    return blocked;
}

/* Adds a row for each holder of the lock, and returns whether there is any. A lock that was
 * unlocked by another thread, or taken over from a dead one, is still on its taker's list. So those
 * that have ended count only if none lives, and among several only the lock's owner is judged. */
static bool add_holders(struct reader *reader, process_id process, struct model_blocked blocked,
                        uint64_t key, struct unfinished_call *call)
{
    struct holder *first;
    size_t count = lock_holders_find(reader, process, key, &first), living = 0;
    for (size_t i = 0; i < count; i++)
        living += !lock_holder_has_ended(reader, &first[i], process);
    int32_t owner = call->event.holder_tid, sign = key & SHARED_LOCK ? -1 : 1;
    for (size_t i = 0; i < count; i++) {
        struct holder *holder = &first[i];
        bool has_ended = lock_holder_has_ended(reader, holder, process);
        if ((i && holder[-1].tid == holder->tid) || (has_ended && living))
            continue;
        call->event.holder_tid = sign * holder->tid;
        call->event.holder_stack = holder->lock.stack & ~HELD_BY_ONE_FRAME;
        call->holder_context = holder->lock.context;
        blocked.holder = reader_thread(reader, holder->process, holder->tid, blocked.start_ns);
        blocked.holder_stack = reader_stack(reader, holder->process, call->event.holder_stack);
        blocked.facts = has_ended ? HOLDER_ENDED : lock_holder_facts(reader, holder);
        if (living > 1 && owner && owner != call->event.holder_tid)
            blocked.facts &= HOLDER_LIVES;
        VEC_PUSH(&reader->model->blocked, blocked);
    }
    return count;
}

static void read_pending_call(struct reader *reader, process_id process,
                              struct pending_call pending)
{
    struct unfinished_call call = {pending.event, 0, pending.lock_address & SHARED_LOCK};
    struct event *event = &call.event;
    event->error = 0;
    const struct reader_call *type = reader_call(reader, event->call);
    if (type && type->category != CATEGORY_THREAD) {
        struct model_blocked blocked = describe_blocked(
            reader, process, event, futex_judge(reader, process, type, event->stack));
        if (event->kind != EVENT_LOCK ||
            !add_holders(reader, process, blocked, pending.lock_address, &call)) {
            int32_t tid = event->kind == EVENT_LOCK   ? event->holder_tid
                          : event->kind == EVENT_WAIT ? event->joined_tid
                                                      : 0;
            blocked.holder = tid > 0 ? reader_thread(reader, process, tid, blocked.start_ns) : 0;
            VEC_PUSH(&reader->model->blocked, blocked);
        }
    }
    read_event(reader, process, event, true, NULL);
    VEC_PUSH(&reader->unfinished, call);
}

/* Whether the threads are still in the waits in which the watcher saw them. */
static bool stands_still(const struct life *life)
{
    uint64_t seen = life->record ? life->record->standstill : 0;
    uint32_t threads = 0;
    VEC_EACH (slot, &life->slots) {
        for (uint32_t i = 0; i < pending_count(*slot); i++)
            if ((*slot)->pending[i].event.start >= seen)
                return false;
        threads += pending_count(*slot) && !(*slot)->in_handler;
    }
    return seen && threads == life->record->standstill_threads;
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
    size_t first = reader->model->blocked.count;
    reader->unfinished.count = 0;
    VEC_EACH (slot, &life->slots) {
        read_open_zones(reader, process, *slot);
        for (uint32_t i = 0; i < pending_count(*slot); i++)
            read_pending_call(reader, process, (*slot)->pending[i]);
    }
    if (reader->version > 1 && stands_still(life))
        for (size_t i = first; i < reader->model->blocked.count; i++)
            reader->model->blocked.items[i].facts |= BLOCKED_IN_STANDSTILL;
}

/* A signal's handler may have ended the waits after all. Then the processes all live on. */
static bool lasted_to_an_end(struct reader *reader, const struct recorded_hang *hang)
{
    enum { EXIT_NS = 1000000000 };
    bool has_end = false;
    for (const struct hung_call *call = hang->calls; call < hang->calls + hang->count; call++) {
        process_id id = map_get(&reader->processes, call->process);
        if (!id || !reader_call(reader, call->event.call))
            return false;
        has_end |=
            reader->model->processes.items[id].end_ns <= reader_time(reader, hang->until) + EXIT_NS;
    }
    return has_end;
}

static void add_hung_call(struct reader *reader, struct hung_call call, struct hung_call next)
{
    struct reader_call type = *reader_call(reader, call.event.call);
    struct model_blocked blocked =
        describe_blocked(reader, map_get(&reader->processes, call.process), &call.event, type);
    blocked.holder = reader_thread(reader, map_get(&reader->processes, next.process),
                                   next.event.tid, blocked.start_ns);
    blocked.facts = call.event.kind == EVENT_WAIT ? BLOCKED_ON_CHILD
                    : type.action == ACTION_READ  ? BLOCKED_ON_WRITER
                                                  : BLOCKED_ON_READER;
    VEC_KEEP_IF(same, &reader->model->blocked,
                same->thread != blocked.thread || same->start_ns != blocked.start_ns);
    VEC_PUSH(&reader->model->blocked, blocked);
}

void read_hangs(struct reader *reader)
{
    const struct recorded_hang *hang;
    for (ref where = reader->version > 1 ? reader->header->hangs : 0;
         (hang = reader_record_once(reader, where, sizeof *hang)); where = hang->next) {
        uint32_t count = hang->count;
        if (!reader_record(reader, where, sizeof *hang + count * sizeof *hang->calls) ||
            !lasted_to_an_end(reader, hang))
            continue;
        for (uint32_t i = 0; i < count; i++)
            add_hung_call(reader, hang->calls[i], hang->calls[hang->calls[i].awaited % count]);
    }
}
