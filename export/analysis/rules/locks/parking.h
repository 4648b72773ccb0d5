/* A mutex that parks one thread. A function locks it, starts that thread and returns; the thread
 * stands at the mutex whenever it is not needed. Its waits are idle time. */
#pragma once

#include "export/analysis/blame/blame.h"

bool lock_parks_thread(const struct program *program, process_id process, string_id lock);

/* Takes the waits at such mutexes out of the suspects that holders_blame gave. */
void parking_waits_remove(const struct program *program, struct blame *holders);
