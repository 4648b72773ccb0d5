#include "export/scan/results.h"

#include "export/scan/figures/losses.h"
#include "export/scan/figures/paths.h"
#include "preload/format/attaching.h"
#include "preload/format/shared.h"

enum { LEAST_UNTOUCHED_BYTES = 16 << 10 }; /* a smaller block shares its pages with others */

static void add_blocks(const struct graph *graph, struct sites *sites)
{
    VEC_EACH (tracked, &graph->blocks) {
        struct block block = tracked->block;
        struct scanned_site *site = sites_of(sites, block.row);
        struct range range = {tracked->address, tracked->address + block.bytes};
        if (site && block.bytes >= LEAST_UNTOUCHED_BYTES && block.samples == BLOCK_EXACT)
            site->figures.untouched_bytes +=
                block.bytes - memory_bytes_touched(graph->memory, range);
        if (site && tracked->root)
            site->reachable_bytes += sites_weight(sites, block).bytes;
    }
}

static void add_mappings(const struct graph *graph, struct sites *sites)
{
    VEC_EACH (mapping, &graph->targets.mappings) {
        uint64_t touched = memory_bytes_touched(graph->memory, mapping->range);
        sites->scanned->scan.rss_mapped_bytes += touched;
        struct scanned_site *site = sites_of(sites, mapping->row);
        if (!site)
            continue;
        site->figures.untouched_mapped_bytes += mapping->range.end - mapping->range.start - touched;
        if (!mapping->is_kept) {
            site->figures.lost_mappings++;
            site->figures.lost_mapped_bytes += touched;
        }
    }
}

/* Otherwise one that is not tracked may be a parent's, or from a time that the user left out. */
static bool has_seen_all_blocks(const struct recording_header *header,
                                const struct recorded_process *process)
{
    return process->origin == ORIGIN_IMAGE && !(process->flags & PAUSED_A_THREAD) &&
           !header->was_paused && !recording_scope(header).generation;
}

void results_collect(struct pass *pass, const struct recording_file *file,
                     const struct recorded_process *process, struct scanned *scanned)
{
    struct sites sites = {.file = file, .scanned = scanned};
    struct model_scan *scan = &scanned->scan;
    struct scanned_site *site;
    /* Just before an attach begins, what is lost is counted for its own sake. */
    losses_count(&pass->graph, &sites,
                 has_seen_all_blocks(file->header, process) || attach_has_ended(file->header));
    add_blocks(&pass->graph, &sites);
    paths_sample(&pass->marks, &sites);
    VEC_EACH (stream, &pass->streams)
        if (stream->is_dropped && (site = sites_of(&sites, stream->opener)))
            site->figures.dropped_streams++;
    add_mappings(&pass->graph, &sites);
    VEC_EACH (region, &pass->memory.regions)
        scan->rss_bytes += region->kind == REGION_OURS ? 0 : region->rss_bytes;
    scanned->doubtful_bytes = pass->doubtful_bytes;
    scan->allocator_free_bytes = pass->heap.usage.free_bytes;
    scan->rss_live_bytes = pass->heap.usage.rss_live_bytes;
    scan->rss_free_bytes = pass->heap.usage.rss_free_bytes;
    scan->unparsed_bytes = pass->heap.usage.unparsed_bytes;
    sites_free(&sites);
}
