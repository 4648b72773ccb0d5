#include "export/report/run_sums.h"

#include "export/analysis/base/analysis.h"
#include "export/base/numbers.h"
#include "export/base/units.h"
#include "export/report/covered.h"
#include "export/report/sites.h"
#include "symbolize/base/memory.h"

struct run_sums run_sums_of(const struct model *model, int32_t pid)
{
    const struct model_process *none = model->processes.items;
    struct run_sums run = {model, {.start_ns = UINT64_MAX}, .first = none, .largest_rss = none};
    for (process_id id = 1; id < model->processes.count; id++) {
        const struct model_process *process = &model->processes.items[id];
        if (!report_covers(model, pid, id))
            continue;
        model_process_add(&run.all, process);
        run.heaps_seen += process->heap.allocations > 0;
        if (process->is_group)
            continue;
        /* After an exec, the new program stands for the process. */
        if (run.first == none || (run.first->end == END_EXEC && process->pid == run.first->pid))
            run.first = process;
        if (process->peak_rss_bytes > run.largest_rss->peak_rss_bytes)
            run.largest_rss = process;
        run.running += process->end == END_RUNNING;
    }
    if (model->narrowed) {
        run.all.start_ns = model->narrowed->start_ns;
        run.all.end_ns = model->narrowed->end_ns;
    }
    return run;
}

/* How much of what a stack mapped can have been resident. Without a scan, nothing tells how much of
 * a mapping that is far larger than the RSS was ever touched. */
static uint64_t resident_part(const struct model_process *process, const struct map *untouched_kb,
                              stack_id stack, uint64_t bytes)
{
    if (process->scan.outcome != SCAN_DONE)
        return bytes / 2 <= process->peak_rss_bytes ? bytes : 0;
    uint64_t untouched_bytes = (uint64_t)map_get(untouched_kb, stack) * KB;
    return bytes > untouched_bytes ? bytes - untouched_bytes : 0;
}

/* The function whose mappings best explain a process's RSS, or 0 if mappings do not. */
static frame_id largest_mapper(const struct model *model, const struct model_process *process)
{
    struct map untouched_kb = {0};
    VEC_EACH (site, &model->totals.scan_sites)
        if (&model->processes.items[site->process] == process)
            *map_slot(&untouched_kb, site->stack) = site->untouched_mapped_bytes / KB;
    struct model used = *model;
    used.totals = (struct totals){0};
    uint64_t bytes = 0;
    VEC_EACH (row, &model->totals.call_totals) {
        if (row->category != CATEGORY_MMAP || &model->processes.items[row->process] != process)
            continue;
        struct model_call_total total = *row;
        bytes += total.live_peak =
            resident_part(process, &untouched_kb, row->stack, row->live_peak);
        VEC_PUSH(&used.totals.call_totals, total);
    }
    struct program program;
    program_init(&program, &used);
    struct sites sites = sites_build(&program, NULL, SOURCE_MAPPINGS, BY_FUNCTION);
    struct amount peak = {.offset = offsetof(struct amounts, live_peak)};
    bool explains = model_mapped_peak(process, bytes) >= process->peak_rss_bytes / 3;
    frame_id frame = explains && sites_rank(&sites, &peak, 1) ? sites.list.items->frame : 0;
    VEC_FREE(&sites.list);
    program_free(&program);
    totals_free(&used.totals);
    map_free(&untouched_kb);
    return frame;
}

/* The resident size also counts code, stacks and the recording, so it takes a wide margin or a
 * mapping to be worth a word. */
static char *add_memory_outside_malloc(char *line, const struct model *model,
                                       const struct model_process *process)
{
    uint64_t rss_bytes = process->peak_rss_bytes;
    if (rss_bytes < 48 * (uint64_t)MB || process->heap.unseen ||
        process->heap.peak_bytes >= rss_bytes / 2)
        return line;
    frame_id mapper = largest_mapper(model, process);
    if (mapper || rss_bytes >= 1024 * (uint64_t)MB)
        line = reconcat(line, line, "; RSS reached ", BYTES(rss_bytes), ", mostly outside malloc",
                        NULL);
    if (mapper)
        line =
            reconcat(line, line, "; the largest mappings are from ", PLACE(model, mapper, 0), NULL);
    return line;
}

static char *add_reach(char *line, const struct coverage *coverage)
{
    if (!coverage->scanned)
        return reconcat(line, line, "; not scanned: ", coverage->reason, NULL);
    const char *about = coverage->estimated ? "~" : "";
    uint64_t lost = coverage->lost_bytes, live = coverage->scanned_bytes;
    line = reconcat(line, line, "; ", NULL);
    if (coverage->unscanned)
        line = reconcat(line, line, "in ", COUNT(coverage->scanned), " scanned, ", NULL);
    line = reconcat(line, line, coverage->lost_is_estimated ? "~" : "", BYTES(lost), " lost, ",
                    about, BYTES(live > lost ? live - lost : 0), " still reachable", NULL);
    if (coverage->unscanned)
        line = reconcat(line, line, "; ", COUNT(coverage->unscanned),
                        " not scanned: ", coverage->reason, NULL);
    return line;
}

static uint32_t process_count(const struct run_sums *run)
{
    return run->all.members.count - run->all.members.execs;
}

char *run_sums_heap_line(const struct run_sums *run, const struct coverage *coverage)
{
    const struct model_heap *heap = &run->all.heap;
    const char *about = heap->estimated ? "~" : "";
    bool is_sum = run->heaps_seen > 1, is_tree = process_count(run) > 1;
    char *line =
        heap->unseen && !heap->allocations
            ? xstrdup("heap: not recorded")
            : xasprintf("heap%s: %s allocation%s, peak %s%s%s, %s%s live %s",
                        heap->unseen ? ", as far as it was seen" : "", COUNT(heap->allocations),
                        PLURAL(heap->allocations), about, BYTES(heap->peak_bytes),
                        is_sum && is_tree ? " in one process" : "", about,
                        BYTES(heap->leaked_bytes),
                        run->running                  ? "now"
                        : run->first->end == END_EXIT ? "at exit"
                                                      : "at the end");
    if (is_sum)
        line = reconcat(line, line, is_tree ? ", added up" : " or at an exec", NULL);
    if (heap->allocations || !heap->unseen)
        line = add_reach(line, coverage);
    if (run->first->attach.was_scanned)
        line = reconcat(line, line, "; ", BYTES(run->first->attach.unreachable_bytes),
                        " lost before the attach", NULL);
    return add_memory_outside_malloc(line, run->model, run->largest_rss);
}

char *process_ending(const struct model_process *process)
{
    const char *signal_name = strsigno(process->end_code);
    switch (process->end) {
    case END_RUNNING:
        return xstrdup("still running");
    case END_EXIT:
        return xasprintf("exit %d", process->end_code);
    case END_SIGNAL:
        return signal_name && strncmp(signal_name, "SIG", strlen("SIG")) == 0
                   ? xasprintf("killed by %s (signal %d)", signal_name, process->end_code)
                   : xasprintf("killed by signal %d", process->end_code);
    case END_EXEC:
        return xstrdup("exec");
    default:
        return xstrdup("ended abruptly");
    }
}

char *run_sums_activity_line(const struct run_sums *run, const struct rollup *rollup)
{
    const struct amounts *io = &rollup->processes->of[SOURCE_IO],
                         *locks = &rollup->processes->of[SOURCE_LOCKS];
    uint32_t processes = process_count(run);
    char *line = io->calls ? xasprintf("I/O: %s call%s in %s, %s read, %s written",
                                       COUNT(io->calls), PLURAL(io->calls), DURATION(io->time_ns),
                                       BYTES(io->read_bytes), BYTES(io->written_bytes))
                           : xstrdup("I/O: none recorded");
    if (io->syncs && io->sync_ns > io->time_ns / 2)
        line = reconcat(line, line, "; ", COUNT(io->syncs), " sync", PLURAL(io->syncs), " took ",
                        DURATION(io->sync_ns), NULL);
    if (locks->calls)
        line = reconcat(line, line, "; lock waits: ", DURATION(locks->time_ns), NULL);
    line =
        reconcat(line, line, "; ", COUNT(processes), processes == 1 ? " process, " : " processes, ",
                 DURATION(time_between(run->all.start_ns, run->all.end_ns)), NULL);
    const struct model_process *first = run->first;
    if (first->end != END_EXIT || first->end_code) {
        char *ending = process_ending(first);
        line = reconcat(line, line, ", ", ending, NULL);
        free(ending);
    }
    /* A daemon's first process is long gone. */
    if (run->running && first->end != END_RUNNING)
        line = reconcat(line, line, ", ", COUNT(run->running), " still running", NULL);
    return line;
}

char *run_losses_line(const struct model *model)
{
    const struct model_run *run = &model->run;
    char *line = NULL;
    if (run->lost_events)
        line = xasprintf("the timeline lost its first %s events (see LIBTRACE_BUFFER_SIZE), but "
                         "the totals have them",
                         COUNT(run->lost_events));
    if (run->lost_stacks)
        line = reconcat(line, line ? line : "", line ? "; " : "", COUNT(run->lost_stacks),
                        " stacks found no room, and are shown as [other]", NULL);
    return line;
}
