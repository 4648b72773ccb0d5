#include "export/recording/processes.h"

#include "symbolize/base/index.h"

struct process_list recording_processes(const struct recording_file *file, ref after)
{
    struct process_list list = {.newest = file->header->last_process};
    struct map seen = {0};
    for (ref where = list.newest; where && where != after;) {
        const struct recorded_process *process = recording_process(file, where);
        if (!process || (*map_slot(&seen, where))++) {
            list.broken_at = where;
            break;
        }
        VEC_PUSH(&list.records, where);
        where = process->next;
    }
    map_free(&seen);
    /* Those that are not mapped yet come with the next list. */
    if (!list.records.count)
        list.newest = after;
    return list;
}
