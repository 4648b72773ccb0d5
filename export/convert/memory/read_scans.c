/* Each process's scan for unreachable blocks, or why it has none. */
#include <inttypes.h>

#include "export/base/units.h"
#include "export/convert/base/reader.h"
#include "preload/format/scan_cost.h"
#include "preload/format/scan_handshake.h"
#include "symbolize/base/memory.h"

static void write_root(struct reader *reader, const struct scanned_path *path, FILE *out)
{
    static const char *const names[ROOT_KINDS] = {[ROOT_MAPPING] = "[mapped memory]",
                                                  [ROOT_STACK] = "[a thread's stack]",
                                                  [ROOT_KERNEL] = "[the kernel]",
                                                  [ROOT_STREAM] = "[an open stream]"};
    if (path->root != ROOT_VARIABLE) {
        fputs(names[path->root], out);
        return;
    }
    const char *name = code_variable_at(reader->code, path->module, path->inode, path->address);
    if (name)
        fputs(name, out);
    else
        fprintf(out, "[a variable of %s]", lbasename(path->module));
}

static string_id function_of(struct reader *reader, process_id process, ref stack)
{
    stack_id id = reader_stack(reader, process, stack);
    return reader->model->frames.items[reader->model->stacks.items[id].caller].function;
}

static string_id describe_path(struct reader *reader, process_id process,
                               const struct scanned_path *path)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return 0;
    write_root(reader, path, out);
    string_id own = function_of(reader, process, path->stack), previous = 0;
    for (int i = 0; i < PATH_LINKS && path->links[i]; i++) {
        string_id function = function_of(reader, process, path->links[i]);
        if (function == own)
            break;
        if (function && function != previous)
            fprintf(out, "\n%s", model_string(reader->model, function));
        previous = function;
    }
    fclose(out);
    string_id id = model_add_text(reader->model, text, length);
    free(text);
    return id;
}

/* The one that most of the stack's samples took. */
static string_id usual_path(struct reader *reader, process_id process,
                            const struct scanned *scanned, ref stack)
{
    struct map counts = {0};
    string_id usual = 0;
    VEC_EACH (path, &scanned->paths) {
        string_id text = path->stack == stack ? describe_path(reader, process, path) : 0;
        uint32_t most = map_get(&counts, usual);
        if (text && ++*map_slot(&counts, text) > most)
            usual = text;
    }
    map_free(&counts);
    return usual;
}

static uint64_t whole_count(uint64_t count)
{
    return count ? (count + COUNT_UNIT / 2) / COUNT_UNIT + (count < COUNT_UNIT / 2) : 0;
}

static void add_sites(struct reader *reader, process_id process, const struct scanned *scanned)
{
    VEC_EACH (found, &scanned->sites) {
        struct model_scan_site site = found->figures;
        site.retained_by =
            found->reachable_bytes ? usual_path(reader, process, scanned, found->stack) : 0;
        if (!(site.unreachable_blocks | site.dropped_streams | site.untouched_bytes |
              site.untouched_mapped_bytes | site.lost_mappings | site.retained_by))
            continue;
        site.process = process;
        site.stack = reader_stack_or_marker(reader, process, found->stack);
        site.unreachable_blocks = whole_count(site.unreachable_blocks);
        site.structures = whole_count(site.structures);
        site.lost_blocks = whole_count(site.lost_blocks);
        TOTALS_ADD(reader->totals, scan_sites, &site);
    }
}

/* Of a process that has not come to an end of its own. */
static enum scan_outcome why_not_asked(const struct reader *reader,
                                       const struct model_process *process)
{
    if (process->end == END_RUNNING)
        return SCAN_RUNNING;
    return process->end == END_SIGNAL && scan_follows_signal(process->end_code) &&
                   reader->settings.leaks != LEAKS_ALL
               ? SCAN_SIGNALLED
               : SCAN_KILLED;
}

static enum scan_outcome why_not(const struct reader *reader, const struct recorded_process *record,
                                 const struct model_process *process)
{
    static const enum scan_outcome obstacles[] = {[OBSTACLE_OFF] = SCAN_OFF,
                                                  [OBSTACLE_HEAP_UNSEEN] = SCAN_HEAP_UNSEEN,
                                                  [OBSTACLE_BOUNDS_OFF] = SCAN_BOUNDS_OFF,
                                                  [OBSTACLE_BOUNDS_LOST] = SCAN_BOUNDS_LOST,
                                                  [OBSTACLE_ALLOCATOR] = SCAN_OTHER_ALLOCATOR};
    enum scan_obstacle obstacle = scan_obstacle(reader->header, record);
    if (reader->version == 1)
        return SCAN_UNKNOWN;
    if (process->end == END_EXEC)
        return SCAN_EXECUTED;
    if (reader->model->run.attached && record->flags & OTHER_ALLOCATOR)
        return SCAN_OLDER_BLOCKS;
    if (reader->model->run.attached && !obstacle)
        return process->end == END_RUNNING ? SCAN_UNFINISHED : SCAN_ENDED_ATTACHED;
    if (obstacle)
        return obstacles[obstacle];
    if (record->ending == RECORDED_ALIVE || record->ending == RECORDED_EXEC)
        return why_not_asked(reader, process);
    switch (scan_handshake_state(record)) {
    case SCAN_NOT_ASKED:
        return SCAN_PASSED_OVER;
    case SCAN_CANNOT_HOLD_STILL:
        return SCAN_THREADS_RAN_ON;
    case SCAN_ASKED:
    case SCAN_TAKEN:
        return scan_handshake_was_released(record) ? SCAN_RESULT_LOST : SCAN_UNFINISHED;
    default:
        return SCAN_NO_WATCHER;
    }
}

void read_scan(struct reader *reader, process_id id)
{
    const struct life *life = &reader->lives.items[id];
    struct model_process *process = &reader->model->processes.items[id];
    ref where = ((const char *)life->record - reader->file->body) / REF_BYTES;
    const struct scanned *scanned = scans_find(reader->scans, where);
    if (!scanned) {
        process->scan.outcome = why_not(reader, life->record, process);
        return;
    }
    process->scan = scanned->scan;
    /* The summary gives only one reason for all that were not scanned. */
    if (process->scan.outcome == SCAN_NO_MEMORY && reader->model->processes.count > 2)
        reader_note(reader, NOTE_LIMIT, id, "for lack of memory, %s was not scanned for leaks",
                    model_string(reader->model, process->name));
    if (process->scan.unparsed_bytes)
        reader_note(reader, NOTE_LIMIT, id,
                    "the scan could tell no blocks apart in %s of the heap of %s, and misses any "
                    "leak there",
                    BYTES(process->scan.unparsed_bytes),
                    model_string(reader->model, process->name));
    add_sites(reader, id, scanned);
}
