#include "export/recording/processes.h"

#include "export/proc/pids.h"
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

pid_t recorded_process_pid(const struct recording_header *header,
                           const struct recorded_process *process)
{
    pid_t outer_pid = process->outer_pid, own_pid = process->pid;
    if (outer_pid > 0 && pids_are_those_of(header->root_pid_namespace))
        return outer_pid;
    return own_pid > 0 ? pids_find(process->pid_namespace, own_pid) : 0;
}
