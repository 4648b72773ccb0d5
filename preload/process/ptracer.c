#include "preload/process/ptracer.h"

#include <sys/prctl.h>

#include "preload/format/shared.h"
#include "preload/process/identity.h"
#include "preload/process/tracer.h"

enum { SEARCHED_PROCESSES = 1024 };

/* In another namespace, or once the watcher has gone, its number may be a stranger's. */
void ptracer_name_watcher(void)
{
    const struct recording_header *header = recording.header;
    if (tracer.process->pid_namespace == header->root_pid_namespace &&
        recording_has_watcher(&header->mailbox))
        SYS(prctl, PR_SET_PTRACER, header->mailbox.watcher_pid);
}

void ptracer_offer_watcher(void)
{
    const struct recorded_process *earlier =
        recording.header->some_chose_tracer && tracer.process->origin == ORIGIN_IMAGE
            ? identity_before_exec(SEARCHED_PROCESSES)
            : NULL;
    if (earlier && earlier->flags & CHOSE_TRACER)
        tracer_set_flag(CHOSE_TRACER);
    if (!(tracer.process->flags & CHOSE_TRACER))
        ptracer_name_watcher();
}

void ptracer_note_choice(struct recorded_process *process)
{
    if (!process)
        return;
    process->flags |= CHOSE_TRACER;
    recording.header->some_chose_tracer = true;
}
