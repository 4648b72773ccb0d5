#include "export/model/scan.h"

#include <stddef.h>

#define TAKE_SNAPSHOT "take a `libtrace snapshot` while it runs"

static const struct {
    const char *reason, *remedy;
} texts[SCAN_OUTCOMES] = {
    [SCAN_UNKNOWN] = {"the trace has no scan", "record the run again"},
    [SCAN_DONE] = {"", NULL},
    [SCAN_OFF] = {"--leaks is off", "try --leaks all"},
    [SCAN_PASSED_OVER] = {"it would have cost too much time; try --leaks all", NULL},
    [SCAN_REFUSED] = {"its memory may not be read (Yama, a changed user or a sandbox)",
                      TAKE_SNAPSHOT ", as the superuser"},
    [SCAN_KILLED] = {"it was killed, or exited without libc", TAKE_SNAPSHOT},
    [SCAN_EXECUTED] = {"it executed another program", TAKE_SNAPSHOT},
    [SCAN_RUNNING] = {"it is still running; try libtrace snapshot", NULL},
    [SCAN_OTHER_ALLOCATOR] = {"libtrace could not follow its allocator",
                              "run it on glibc's malloc, or on jemalloc, tcmalloc or mimalloc"},
    [SCAN_NO_MEMORY] = {"that would need more memory than is free", "give it more memory"},
    [SCAN_THREADS_RAN_ON] = {"its threads could not be stopped at its exit", TAKE_SNAPSHOT},
    [SCAN_HEAP_UNSEEN] = {"its heap was not recorded",
                          "record it with heap in --events, and with malloc in a shared library"},
    [SCAN_NO_WATCHER] = {"the watcher was not there to do it", "start it with `libtrace run`"},
    [SCAN_SIGNALLED] = {"it was killed by a signal; try --leaks all", NULL},
    [SCAN_UNFINISHED] = {"its scan did not come to an end", TAKE_SNAPSHOT},
    [SCAN_RESULT_LOST] = {"the watcher did not hand over its scan", "record the run again"},
    [SCAN_NO_DESCRIPTORS] = {"the scan could not open enough files", "raise `ulimit -n`"},
    [SCAN_BOUNDS_OFF] = {"it was started with --leaks off, on an allocator other than glibc's",
                         "start it with --leaks auto"},
    [SCAN_BOUNDS_LOST] = {"its allocator's blocks could not all be followed",
                          "run it on glibc's malloc"},
    [SCAN_IN_REALLOC] = {"a thread was moving a large block in realloc",
                         "try again, or take a `libtrace snapshot` while it is idle"},
    [SCAN_OLDER_BLOCKS] = {"an attach can scan only glibc's malloc",
                           "start it with `libtrace run`"},
    [SCAN_ENDED_ATTACHED] = {"it ended during the attach", "start it with `libtrace run`"},
};

const char *scan_outcome_reason(enum scan_outcome outcome)
{
    return texts[outcome < SCAN_OUTCOMES ? outcome : SCAN_UNKNOWN].reason;
}

const char *scan_outcome_remedy(enum scan_outcome outcome)
{
    return texts[outcome < SCAN_OUTCOMES ? outcome : SCAN_UNKNOWN].remedy;
}
