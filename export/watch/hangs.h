/* Notices processes that wait for each other through pipes and for their children, and writes each
 * such circle into the recording. */
#pragma once

#include "export/watch/standstill.h"

/* One process of the tree. */
struct suspect_process {
    ref record;
    pid_t pid;
    uint64_t since; /* as in its standstill, if that is sure; or else 0 */
    enum handlers handlers;
};

/* What the watcher remembers. It starts zeroed. */
struct hangs {
    uint64_t state; /* a hash of the waits that it last saw */
    uint64_t first_seen_ns, next_question_ns;
    uint32_t confirmations;
};

/* Takes all the processes of the tree. Call it as often as you like. */
void hangs_look(struct hangs *known, struct recording_file *file,
                const struct suspect_process *processes, size_t count, uint64_t now_ns);
