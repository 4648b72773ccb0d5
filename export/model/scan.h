/* What the scan for unreachable blocks found in one process, or why there was none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Traces store these numbers: only append. */
enum scan_outcome {
    SCAN_UNKNOWN, /* the trace is older than the scan, or the process was not traced */
    SCAN_DONE,
    SCAN_OFF,
    SCAN_PASSED_OVER, /* by `--leaks auto`, for what it would have cost */
    SCAN_REFUSED,
    SCAN_KILLED,
    SCAN_EXECUTED,
    SCAN_RUNNING,
    SCAN_OTHER_ALLOCATOR,
    SCAN_NO_MEMORY,
    SCAN_THREADS_RAN_ON,
    SCAN_HEAP_UNSEEN,
    SCAN_NO_WATCHER,
    SCAN_SIGNALLED,      /* by one of the signals after which `--leaks all` would have scanned it */
    SCAN_UNFINISHED,     /* the process was killed meanwhile, say, or the scan still goes on */
    SCAN_RESULT_LOST,    /* the watcher has gone, does not answer, or still works on it */
    SCAN_NO_DESCRIPTORS, /* the scan could not open the process's files in /proc */
    SCAN_BOUNDS_OFF,     /* this and the next are for an allocator other than glibc's */
    SCAN_BOUNDS_LOST,
    SCAN_IN_REALLOC,   /* the verdict depended on where that call's new block was */
    SCAN_OLDER_BLOCKS, /* this and the next are for an attach */
    SCAN_ENDED_ATTACHED,
    SCAN_OUTCOMES,
};

/* Why a process was not scanned, to follow "not scanned: ". */
const char *scan_outcome_reason(enum scan_outcome outcome);

/* What to do about it, or NULL if the reason says that. */
const char *scan_outcome_remedy(enum scan_outcome outcome);

/* Whether `--leaks all` would have scanned it. */
static inline bool scan_outcome_is_left_out(enum scan_outcome outcome)
{
    return outcome == SCAN_PASSED_OVER || outcome == SCAN_OFF || outcome == SCAN_SIGNALLED;
}

/* The figures are 0 unless the outcome is SCAN_DONE. */
struct model_scan {
    uint8_t outcome;
    /* Whether the lost blocks were counted, tracked or not. If not, their bytes are the sum over
     * its scan sites, and their number is unknown. */
    bool is_counted;
    uint64_t unreachable_bytes, unreachable_blocks;
    uint64_t unnamed_bytes, unnamed_blocks; /* the part that its scan sites do not explain */
    uint64_t unparsed_bytes;       /* of its heap, in which blocks could not be told apart */
    uint64_t allocator_free_bytes; /* what malloc held free, resident or not */
    /* Its RSS at the scan, without libtrace's own, and three parts of that. */
    uint64_t rss_bytes, rss_live_bytes, rss_free_bytes, rss_mapped_bytes;
};
