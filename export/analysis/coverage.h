/* Which processes were scanned for unreachable blocks, so that no silence is taken for health. */
#pragma once

#include "export/model/model.h"

struct coverage {
    const struct model *model;
    uint32_t scanned, unscanned;
    uint32_t passed_over;   /* of the unscanned, by the setting */
    uint64_t scanned_bytes; /* live at their ends */
    uint64_t lost_bytes;
    bool estimated, lost_is_estimated;
    /* Why not, for the one with the largest heap: of those passed over, if there are any. */
    const char *reason;
    process_id longest_unscanned;
    /* Those passed over whose heap rose to the end, and the one that rose most. */
    uint32_t risers;
    process_id riser;
    uint64_t rise_bytes;
};

/* Of the processes with a pid, or of all if it is 0. */
struct coverage coverage_of(const struct model *model, int32_t pid);

/* Whether it ended, or still runs, without a scan. After an exec, the next program stands for it.
 */
static inline bool coverage_lacks(const struct model_process *process)
{
    return process->scan.outcome != SCAN_DONE && process->end != END_EXEC && process->traced &&
           !process->is_group;
}

/* Why a process of this model was not scanned. */
const char *coverage_reason(const struct model *model, enum scan_outcome outcome);

/* Whether there was a scan, and the setting left nothing out. */
static inline bool coverage_is_full(const struct coverage *coverage)
{
    return coverage->scanned && !coverage->passed_over;
}

/* Suggests `--leaks all` if `auto` passed over the riser, or returns NULL. The caller frees it. */
char *coverage_note(const struct coverage *coverage);
