#include "preload/calls/live_counts.h"

#include "preload/thread/rows.h"

void live_counts_link(struct thread *thread, ref call_row)
{
    struct call_row *row = call_row ? recording_at(call_row) : NULL;
    if (!row || LOAD(&row->holding) || row->head.sharing == ROW_OF_TREE)
        return;
    enum row_kind kind = row->action == ACTION_MAP ? ROW_MAPPINGS : ROW_DESCRIPTORS;
    struct row_wish wish = {.key = row_key(kind, row->head.tag, row->head.stack, 0),
                            .stack = row->head.stack,
                            .kind = kind,
                            .tag = row->head.tag,
                            .flags = WISH_ONE_ROW};
    row->holding = rows_get(thread, &wish);
}

void live_counts_change(ref call_row, int64_t change)
{
    if (!call_row)
        return;
    struct call_row *row = recording_at(call_row);
    int64_t live = atomic_fetch_add(&row->live, change) + change;
    struct holding_row *holding = recording_find(LOAD(&row->holding), sizeof *holding);
    if (!holding) {
        row_raise(true, &row->live_peak, live > 0 ? live : 0);
        return;
    }
    live = atomic_fetch_add(&holding->live, change) + change;
    int64_t peak = LOAD(&holding->peak);
    while (live > peak && !atomic_compare_exchange_weak(&holding->peak, &peak, live))
        continue;
    row_add(true, &row->live_peak, live > peak ? live - peak : 0);
}
