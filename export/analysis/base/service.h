/* Whether what a process keeps is a burden, or just the data of the job that it was run for. */
#pragma once

#include "export/analysis/base/analysis.h"

enum { MIN_IDLE_CALLS = 8 }; /* fewer waits are no habit */

/* It keeps going back to wait for input or to sleep, is still running, or was killed. */
bool subject_is_service(const struct analysis *analysis, const struct subject *subject);

/* At any time, it has accepted a connection, or has read a socket or an event from outside. */
bool subject_takes_requests(const struct analysis *analysis, const struct subject *subject);

/* A job may have threads that keep going back to sleep beside its work, and each of those is a
 * service of its own. Returns their entries, as keys. The caller frees it. */
struct map subject_waiting_threads(const struct analysis *analysis, const struct subject *subject);

/* The same for all threads that sleep beside a job which its main thread does, however seldom. */
struct map subject_side_threads(const struct analysis *analysis, const struct subject *subject);

/* The outermost function of the program's own. */
function_id thread_entry_of(const struct program *program, stack_id stack);

/* It frees most of what it allocates as it goes, as one does that works on request after request.
 */
bool subject_works_in_rounds(const struct subject *subject);
