#include "export/scan/figures/sites.h"

#include "preload/format/shared.h"

uint32_t sites_number(struct sites *sites, ref where)
{
    uint32_t number = map_get(&sites->by_row, where);
    if (number)
        return number;
    const struct row *row = recording_record(sites->file, where, sizeof *row);
    if (!row || row->generation != recording_scope(sites->file->header).generation)
        return 0;
    ref stack = row->stack;
    const struct scanned_site *site = VEC_AT_KEY(&sites->scanned->sites, &sites->by_stack, stack,
                                                 (struct scanned_site){.stack = stack});
    return *map_slot(&sites->by_row, where) = site - sites->scanned->sites.items + 1;
}

void sites_free(struct sites *sites)
{
    map_free(&sites->by_row);
    map_free(&sites->by_stack);
}
