#include "preload/process/start_status.h"

#include <string.h>

#include "preload/base/sys.h"
#include "preload/format/values.h"

static bool number_after(const char *line, const char *label, int64_t *number)
{
    size_t length = strlen(label);
    if (*line != *label || strncmp(line, label, length) != 0)
        return false;
    const char *digits = line + length + strcspn(line + length, "0123456789");
    return value_parse_integer((struct span){digits, strcspn(digits, " ")}, number);
}

static bool take_line(char *line, void *context)
{
    struct start_status *status = context;
    int64_t number;
    if (number_after(line, "PPid:", &number))
        status->parent_pid = (int32_t)number;
    else if (number_after(line, "VmRSS:", &number))
        status->rss_bytes = number * 1024;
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
    static char buffer[2048];
    struct start_status status = {.filters = FILTERS_UNKNOWN};
    sys_read_lines("/proc/self/status", buffer, sizeof buffer, take_line, &status);
    return status;
}
