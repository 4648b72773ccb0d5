#include "export/convert/lock_holders.h"

/* One that processes share is the same lock in all of them. */
static int compare_locks(const struct holder *holder, process_id process, uint64_t key)
{
    return holder->lock.address != key ? COMPARE(holder->lock.address, key)
           : key & SHARED_LOCK         ? 0
                                       : COMPARE(holder->process, process);
}

static int compare_holders(const void *left, const void *right)
{
    const struct holder *a = left, *b = right;
    int order = compare_locks(a, b->process, b->lock.address);
    return order ? order : COMPARE(a->tid, b->tid);
}

void lock_holders_list(struct reader *reader)
{
    for (process_id id = 1; id < reader->lives.count; id++)
        VEC_EACH (item, &reader->lives.items[id].slots) {
            const struct slot *slot = *item;
            int32_t tid = slot->tid;
            if (tid > 0 && !reader->lives.items[id].foreign_ids)
                *map_slot(&reader->tid_owners, tid) = id;
            for (uint64_t i = 0; tid > 0 && i < slot->held.count && i < MAX_HELD_LOCKS; i++)
                VEC_PUSH(&reader->holders,
                         (struct holder){
                             .lock = slot->held.locks[i], .slot = slot, .process = id, .tid = tid});
        }
    VEC_SORT(&reader->holders, compare_holders);
}

size_t lock_holders_find(const struct reader *reader, process_id process, uint64_t key,
                         struct holder **first)
{
    enum { MAX_HOLDERS = 64 };
    struct holder *items = reader->holders.items;
    size_t low = 0, high = reader->holders.count, count = 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_locks(&items[middle], process, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    while (count < MAX_HOLDERS && low + count < reader->holders.count &&
           !compare_locks(&items[low + count], process, key))
        count++;
    *first = count ? &items[low] : NULL;
    return count;
}

bool lock_holder_has_ended(const struct reader *reader, const struct holder *holder,
                           process_id waiter)
{
    enum { TOGETHER_NS = 300000000 }; /* one signal kills a group's processes one by one */
    const struct model_process *processes = reader->model->processes.items;
    return (reader->version > 1 && holder->slot->ended_tid == holder->tid) ||
           processes[holder->process].end_ns + TOGETHER_NS <= processes[waiter].end_ns;
}

static bool was_called_before_hold(const struct reader *reader, const struct holder *holder)
{
    READER_EACH_ROW (listed, reader, holder->process, ROW_CALL)
        if (listed->head.stack == holder->lock.context &&
            ((const struct call_row *)listed->record)->first <= holder->slot->before_hold)
            return true;
    return false;
}

uint8_t lock_holder_facts(const struct reader *reader, struct holder *holder)
{
    if (holder->facts || reader->version == 1)
        return holder->facts;
    holder->facts = HOLDER_LIVES;
    if (holder->lock.context && !holder->slot->hold_is_habit)
        holder->facts |=
            HOLDER_CALL_IS_NEW | (was_called_before_hold(reader, holder) ? HOLDER_WENT_BACK : 0);
    return holder->facts;
}

thread_id lock_holders_thread(struct reader *reader, int32_t tid, uint64_t time_ns)
{
    const struct model_process *processes = reader->model->processes.items;
    process_id id = map_get(&reader->tid_owners, tid);
    while (id && processes[id].start_ns > time_ns) /* it may have called exec since */
        id = processes[processes[id].parent].pid == processes[id].pid ? processes[id].parent : 0;
    return id ? reader_thread(reader, id, tid, time_ns) : 0;
}
