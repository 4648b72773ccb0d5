#include "export/watch/thread_times.h"

#include "export/proc/probe.h"
#include "export/recording/processes.h"
#include "preload/format/shared.h"
#include "symbolize/base/index.h"

static bool update(struct recording_file *file, const struct recorded_process *process, pid_t pid,
                   struct thread_time *time)
{
    int32_t tid = time->tid;
    bool is_main = tid == process->pid;
    /* In another pid namespace, only the first thread's number is known to us. */
    if (time->end || (!is_main && pid != process->pid))
        return false;
    struct recorded_stall *stall = recording_record(file, time->open_stall, sizeof *stall);
    struct schedstat stat;
    if (probe_thread(pid, is_main ? pid : tid, &stat) && tid == time->tid && !time->end &&
        process->ending == RECORDED_ALIVE)
        thread_time_note(time, stall, stat);
    return true;
}

uint32_t thread_times_update(struct recording_file *file, struct recorded_process *process,
                             pid_t pid)
{
    uint64_t faults = probe_page_faults(pid);
    if (process->ending == RECORDED_ALIVE) /* else they may be those of its next program */
        raise_atomically(&process->page_faults, faults);
    uint32_t count = 0;
    struct map seen = {0};
    struct thread_time *time;
    for (ref where = process->ending == RECORDED_ALIVE ? process->thread_times : 0;
         (time = recording_record(file, where, sizeof *time)) && !(*map_slot(&seen, where))++;
         where = time->next)
        count += update(file, process, pid, time);
    map_free(&seen);
    return count;
}

void thread_times_update_all(struct recording_file *file)
{
    recording_refresh(file);
    struct process_list processes = recording_processes(file, 0);
    VEC_EACH (where, &processes.records) {
        struct recorded_process *process = recording_process(file, *where);
        pid_t pid =
            recorded_process_runs(process) ? recorded_process_pid(file->header, process) : 0;
        if (pid)
            thread_times_update(file, process, pid);
    }
    VEC_FREE(&processes.records);
}
