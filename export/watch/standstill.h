/* Notices a process in which no thread can ever go on. The recording shows the threads that wait;
 * only the kernel knows whether there are others, and what else could end those waits. */
#pragma once

#include "export/proc/probe.h"
#include "export/recording/file.h"
#include "symbolize/base/vec.h"

/* Which signals from outside a process catches. */
enum handlers {
    HANDLERS_NONE,
    HANDLERS_ROUTINE,    /* only SIGINT or SIGCHLD, as any shell or interpreter does */
    HANDLERS_FOR_ORDERS, /* others too, as a server does that is told to reload or to stop */
};

/* What the watcher remembers of one process. It starts zeroed. */
struct standstill {
    uint64_t next_look_ns;
    uint64_t since,
        next_question; /* in ticks: its latest wait began, and we ask the kernel again */
    uint32_t confirmations;
    enum handlers handlers; /* known once it is sure */
};

/* Keeps the process's `standstill` up to date. Call it as often as you like. */
void standstill_look(struct standstill *known, const struct recording_file *file,
                     struct recorded_process *process, const struct probe *probe, uint64_t now_ns);

/* Whether none of its threads can go on, unless another process ends one of its outward waits. */
bool standstill_is_sure(const struct standstill *known);

typedef VEC(struct event) event_list;

/* Its waits for children and on descriptors. The caller frees them. */
event_list standstill_outward_waits(const struct recording_file *file,
                                    const struct recorded_process *process);
