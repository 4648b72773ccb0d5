#include "export/analysis/kind.h"

#include <string.h>
#include <strings.h>

const struct finding_spec finding_specs[FINDING_KINDS] = {
    [FINDING_DEADLOCK] = {"deadlock", "DEADLOCK", "threads",
                          "Take locks in one order, and release them before waiting."},
    [FINDING_GROWTH] = {"growth", "GROWTH", "bytes", "Free this memory, or put a bound on it."},
    [FINDING_PEAK] = {"peak", "PEAK", "bytes", "Work in smaller pieces, or free them sooner."},
    [FINDING_CONTENTION] = {"contention", "CONTENTION", "ns",
                            "Move the slow work out of the lock, or split the lock."},
    [FINDING_FD_LEAK] = {"fd-leak", "FD-LEAK", "descriptors",
                         "Look for a way out of the function that skips the close."},
    [FINDING_SMALL_IO] = {"small-io", "SMALL-IO", "calls", "Use a buffer, or flush less often."},
    [FINDING_REOPEN] = {"reopen", "REOPEN", "calls", "Keep the file open, or keep its contents."},
    [FINDING_UNSEEN] = {"unseen", "UNSEEN", NULL, NULL},
};

enum finding_kind finding_kind_named(const char *name, size_t length)
{
    enum finding_kind kind = 0;
    while (kind < FINDING_KINDS && (strlen(finding_specs[kind].name) != length ||
                                    strncasecmp(finding_specs[kind].name, name, length) != 0))
        kind++;
    return kind;
}
