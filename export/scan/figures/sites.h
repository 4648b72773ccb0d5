/* A scan's figures by stack, while they are summed up. */
#pragma once

#include "export/recording/file.h"
#include "export/recording/scans.h"
#include "preload/format/private_tables.h"

struct sites {
    const struct recording_file *file;
    struct scanned *scanned;
    struct map by_row, by_stack;
};

/* The place of a row's site, plus one; or 0 for a row that has been discarded. */
uint32_t sites_number(struct sites *sites, ref row);

/* The pointer lasts until the next site is added. */
static inline struct scanned_site *sites_at(const struct sites *sites, uint32_t number)
{
    return number ? &sites->scanned->sites.items[number - 1] : NULL;
}

static inline struct scanned_site *sites_of(struct sites *sites, ref row)
{
    return sites_at(sites, sites_number(sites, row));
}

static inline struct weight sites_weight(const struct sites *sites, struct block block)
{
    return block_weight(block, sites->file->header->settings.sample_interval_bytes);
}

void sites_free(struct sites *sites);
