#include "export/model/scan.h"

const char *scan_outcome_reason(enum scan_outcome outcome)
{
    static const char *const reasons[SCAN_OUTCOMES] = {
        [SCAN_UNKNOWN] = "the trace has no scan",
        [SCAN_DONE] = "",
        [SCAN_OFF] = "--leaks is off",
        [SCAN_PASSED_OVER] = "it would have cost too much time; try --leaks all",
        [SCAN_REFUSED] = "its memory may not be read (Yama, a changed user or a sandbox)",
        [SCAN_KILLED] = "it was killed, or exited without libc",
        [SCAN_EXECUTED] = "it executed another program",
        [SCAN_RUNNING] = "it is still running; try libtrace snapshot",
        [SCAN_OTHER_ALLOCATOR] = "its allocator is not glibc's",
        [SCAN_NO_MEMORY] = "that would need more memory than is free",
        [SCAN_THREADS_RAN_ON] = "its threads could not be stopped at its exit",
        [SCAN_HEAP_UNSEEN] = "its heap was not recorded",
        [SCAN_NO_WATCHER] = "the watcher was not there to do it",
    };
    return reasons[outcome < SCAN_OUTCOMES ? outcome : SCAN_UNKNOWN];
}
