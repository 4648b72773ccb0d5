/* A module that passes the hooks by may free the program's blocks, which then seem to pile up. */
#include "export/convert/base/reader.h"

static const double MIN_FOUND_SHARE = 0.9; /* of the bytes that seem to be live */

void reader_doubt_histories(struct reader *reader, process_id id, size_t first_site)
{
    const struct recorded_process *record = reader->lives.items[id].record;
    if (!(record->flags & UNSEEN_MODULES))
        return;
    ref where = ((const char *)record - reader->file->body) / REF_BYTES;
    uint32_t place = reader->scans ? map_get(&reader->scans->by_process, where) : 0;
    struct map found_kb = {0}, doubted = {0};
    if (place)
        VEC_EACH (site, &reader->scans->all.items[place - 1].sites)
            *map_slot(&found_kb, reader_stack_or_marker(reader, id, site->stack)) +=
                (site->reachable_bytes + site->figures.unreachable_bytes) >> 10;
    for (size_t i = first_site; i < reader->totals->heap_sites.count; i++) {
        struct model_heap_site *site = &reader->totals->heap_sites.items[i];
        uint64_t live_kb = (site->at_end.allocated_bytes - site->at_end.freed_bytes) >> 10;
        if (!place || map_get(&found_kb, site->stack) < MIN_FOUND_SHARE * (double)live_kb) {
            memset(site->history, 0, sizeof site->history);
            *map_slot(&doubted, site->stack) = true;
        }
    }
    VEC_EACH (recent, &reader->totals->recent_heaps)
        if (recent->process == id && map_get(&doubted, recent->stack))
            memset(recent->gained_bytes, 0, sizeof recent->gained_bytes);
    map_free(&doubted);
    map_free(&found_kb);
}
