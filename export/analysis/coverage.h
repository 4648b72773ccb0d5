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
    process_id longest_unscanned; /* a group only if all of them were folded */
    /* Heap in which a scan could tell no blocks apart, and the process that has the most of it. */
    uint64_t unparsed_bytes;
    process_id most_unparsed;
    process_id least_seen; /* the attached process with the most threads that made no call, or 0 */
    /* Those passed over whose heap rose to the end, and the one that rose most. */
    uint32_t risers;
    process_id riser;
    uint64_t rise_bytes;
};

/* Of the processes with a pid, or of all if it is 0. */
struct coverage coverage_of(const struct model *model, int32_t pid);

/* The outcome of a process's scan. For a group, that of a member which had none. */
static inline enum scan_outcome coverage_outcome(const struct model_process *process)
{
    return process->is_group ? process->members.why_unscanned : process->scan.outcome;
}

/* Why a process of this model was not scanned. */
const char *coverage_reason(const struct model *model, enum scan_outcome outcome);

/* Whether there was a scan, and the setting left nothing out. */
static inline bool coverage_is_full(const struct coverage *coverage)
{
    return coverage->scanned && !coverage->passed_over;
}

/* Whether there is a process, or a part of a heap, in which nobody looked for leaks. */
static inline bool coverage_has_gaps(const struct coverage *coverage)
{
    return coverage->unscanned || coverage->unparsed_bytes;
}

/* Suggests `--leaks all` if `auto` passed over the riser, or returns NULL. The caller frees it. */
char *coverage_note(const struct coverage *coverage);
