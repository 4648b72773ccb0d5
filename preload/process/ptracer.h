/* Under Yama's scope 1, only a process's ancestors may read its memory, and the one other process
 * that it has named with PR_SET_PTRACER. So each process names the watcher. The kernel keeps the
 * name across an exec, but not for a child. */
#pragma once

#include "preload/format/records.h"

/* At a process's start, and for a new watcher. It leaves the program's own choice alone. */
void ptracer_offer_watcher(void);

/* At its end, when any crash handler that it has named is of no more use. */
void ptracer_name_watcher(void);

/* The program has named a tracer, or none. `process` may be NULL. */
void ptracer_note_choice(struct recorded_process *process);
