#include "preload/process/start_status.h"

#include "preload/base/sys.h"

/* Without libc's string functions, whose pages a short program may never need. */
static bool number_after(const char *line, const char *label, int64_t *number)
{
    while (*label)
        if (*line++ != *label++)
            return false;
    for (*number = 0; *line && *line != '/'; line++)
        if (*line >= '0' && *line <= '9')
            *number = (int64_t)(10 * (uint64_t)*number + (*line - '0'));
    return true;
}

static int count_tabs(const char *line)
{
    int count = 0;
    while (*line)
        count += *line++ == '\t';
    return count;
}

static bool take_line(char *line, void *context)
{
    struct start_status *status = context;
    int64_t number;
    if (number_after(line, "PPid:", &number))
        status->parent_pid = (int32_t)number;
    else if (number_after(line, "NSpid:", &number))
        status->has_one_pid = count_tabs(line) == 1;
    else if (number_after(line, "VmRSS:", &number))
        status->rss_bytes = number * 1024;
    else if (number_after(line, "SigQ:", &number))
        status->queued_signals = number;
    else if (number_after(line, "NoNewPrivs:", &number))
        status->no_new_rights = number;
    else if (number_after(line, "Seccomp:", &number) && !number)
        status->filters = 0;
    else if (number_after(line, "Seccomp_filters:", &number)) /* since Linux 5.9 */
        status->filters = number;
    return status->filters == FILTERS_UNKNOWN;
}

struct start_status start_status_read(void)
{
    char buffer[1536];
    struct start_status status = {.filters = FILTERS_UNKNOWN};
    sys_read_lines("/proc/self/status", buffer, sizeof buffer, take_line, &status);
    return status;
}
