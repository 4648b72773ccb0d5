/* The list of a recording's processes. */
#pragma once

#include <sys/types.h>

#include "export/recording/file.h"
#include "symbolize/base/vec.h"

struct process_list {
    VEC(ref) records; /* newest first; the caller frees it */
    ref newest;       /* what to give as `after`, to get only later ones */
    ref broken_at;    /* a link that led to no record, or to one for the second time; or 0 */
};

/* Lists those that were registered after the record `after`; for 0, all. It maps nothing new, so a
 * view of the recording that is behind gives a broken list. */
struct process_list recording_processes(const struct recording_file *file, ref after);

/* Returns NULL for none. The pointer lasts until recording_refresh. */
static inline struct recorded_process *recording_process(const struct recording_file *file,
                                                         ref where)
{
    return recording_record(file, where, sizeof(struct recorded_process));
}

/* What our /proc calls a process that runs, whatever pid namespaces it and we are in; or 0. */
pid_t recorded_process_pid(const struct recording_header *header,
                           const struct recorded_process *process);

/* Whether it is an image that runs, for all that the recording says. */
static inline bool recorded_process_runs(const struct recorded_process *process)
{
    return process && process->origin != ORIGIN_SPAWN && process->ending == RECORDED_ALIVE &&
           !process->gone && process->pid >= 0;
}
