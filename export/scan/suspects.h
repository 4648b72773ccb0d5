/* A running process moves its pointers while we read, so one pass accuses blocks wrongly. A
 * structure is lost only if every pass finds its head unreachable, and with the same contents. */
#pragma once

#include "export/scan/pass.h"

/* A zeroed one has seen no pass. */
struct suspects {
    VEC(struct suspect_block { uint64_t address, fingerprint; })
    list; /* by address; streams and mappings too */
    unsigned passes;
    /* By slot: the start of the call that it was last in, and whether it has ever been seen to
     * put its registers on its stack. */
    struct map latest_calls, has_spilled;
    uint64_t unseen_registers;    /* of the threads that never have */
    uint64_t strangers_registers; /* in an attach: of those, and of all that have reached no hook */
};

/* Forgets the stack pointers of the threads that are blocked outside our hooks: their registers are
 * not on their stacks, but old copies of them may be. */
void suspects_judge_threads(struct suspects *suspects, thread_list *threads,
                            const struct recording_file *file,
                            const struct recorded_process *process);

/* Keeps those that this pass accuses too. Returns whether that was all of them. */
bool suspects_narrow(struct suspects *suspects, struct pass *pass);

/* Marks all that the last pass found unreachable, but that is not certain. */
void suspects_acquit_others(const struct suspects *suspects, struct pass *pass,
                            const struct recording_file *file);

void suspects_free(struct suspects *suspects);
