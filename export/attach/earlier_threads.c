#include "export/attach/earlier_threads.h"

#include "export/attach/memfd.h"
#include "export/proc/clock.h"
#include "export/proc/files.h"
#include "export/proc/pids.h"
#include "export/proc/probe.h"
#include "export/recording/processes.h"
#include "preload/format/shared.h"

enum { GAP_NS = 20000000, GAP_PER_THREAD_NS = 1000000, COMPUTING_NS = 2000000 };

/* Their times count from the process's start, which is yet to be set. */
void earlier_threads_list(struct earlier_threads *threads, struct recording_file *file, pid_t pid)
{
    proc_list tids = proc_threads(pid);
    VEC_EACH (tid, &tids) {
        ref where;
        struct schedstat stat = {0};
        struct thread_time *time = memfd_add_record(file, sizeof *time, &where);
        struct recorded_process *process = recording_process(file, file->header->root);
        if (!time || !process)
            break;
        probe_thread(pid, *tid, &stat);
        *time = (struct thread_time){.tid = pids_own_number(*tid),
                                     .threads = 1,
                                     .running_ns = stat.running_ns,
                                     .start_running_ns = stat.running_ns,
                                     .start_runnable_ns = stat.runnable_ns};
        proc_read(*tid, "comm", time->name, sizeof time->name);
        time->name[strcspn(time->name, "\n")] = '\0';
        recording_link(&process->thread_times, &time->next, where);
        VEC_PUSH(&threads->list, (struct earlier_thread){*tid, where});
    }
    VEC_FREE(&tids);
}

/* Returns false once the thread has ended. */
static bool update(const struct earlier_thread *thread, struct recording_file *file, pid_t pid,
                   struct visit *visit)
{
    struct thread_time *time = recording_record(file, thread->record, sizeof *time);
    struct thread_status status;
    struct schedstat stat;
    if (!time || time->end)
        return false;
    if (probe_thread(pid, thread->tid, &stat)) {
        thread_time_note(
            time, recording_record(file, time->open_stall, sizeof(struct recorded_stall)), stat);
    } else if (!status_read(thread->tid, &status) || status.process != pid) {
        time->end = recording_clock_now(file).ticks;
        return false;
    }
    if (visit && visit->request.settings.cpu && !time->slot &&
        counted_since(time->start_running_ns, time->running_ns) >= COMPUTING_NS)
        visit_to_join(visit, thread->tid);
    return true;
}

void earlier_threads_update(struct earlier_threads *threads, struct recording_file *file, pid_t pid,
                            struct visit *visit)
{
    if (visit && clock_ns(CLOCK_MONOTONIC) < threads->next_look_ns)
        return;
    VEC_KEEP_IF(thread, &threads->list, update(thread, file, pid, visit));
    threads->next_look_ns =
        clock_ns(CLOCK_MONOTONIC) + GAP_NS + threads->list.count * GAP_PER_THREAD_NS;
}
