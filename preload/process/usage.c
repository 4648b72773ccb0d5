#include "preload/process/usage.h"

#include <fcntl.h>
#include <string.h>

#include "preload/format/values.h"
#include "preload/process/tracer.h"

/* The kernel's high-water mark survives exec, so it is this image's only once it has risen. */
static ALWAYS_WRITTEN uint64_t inherited_peak_rss_bytes;

static uint64_t ns_of(struct timeval time)
{
    return time.tv_sec * 1000000000ull + time.tv_usec * 1000ull;
}

uint64_t usage_cpu_ns(const struct rusage *usage)
{
    return ns_of(usage->ru_utime) + ns_of(usage->ru_stime);
}

struct reading {
    uint64_t cpu_ns, system_ns, peak_rss_bytes, page_faults;
};

static bool read_usage(struct reading *reading)
{
    struct rusage usage;
    if (SYS(getrusage, RUSAGE_SELF, &usage) < 0)
        return false;
    *reading = (struct reading){usage_cpu_ns(&usage), ns_of(usage.ru_stime),
                                usage.ru_maxrss * 1024ull, usage.ru_minflt + usage.ru_majflt};
    return true;
}

void usage_note_start(struct recorded_process *process)
{
    bool is_fork = process->origin == ORIGIN_FORK;
    struct reading now = {0};
    read_usage(&now);
    process->start_cpu_ns = now.cpu_ns;
    process->start_system_ns = now.system_ns;
    process->start_page_faults = now.page_faults;
    process->start_rss_bytes = is_fork ? now.peak_rss_bytes : image.start.rss_bytes;
    inherited_peak_rss_bytes = is_fork ? 0 : now.peak_rss_bytes;
}

static int64_t read_rss_bytes(long statm)
{
    char sizes[64] = "";
    SYS(pread64, statm, sizes, sizeof sizes - 1, 0);
    const char *second = strchrnul(sizes, ' ');
    int64_t pages = 0;
    if (*second++)
        value_parse_integer((struct span){second, strcspn(second, " ")}, &pages);
    return pages * (int64_t)sys_page_bytes();
}

bool usage_may_open(void)
{
    return single_threaded() || tracer.end_status;
}

static bool take_peak(char *line, void *bytes)
{
    static const char label[] = "VmHWM:";
    if (strncmp(line, label, sizeof label - 1) != 0)
        return true;
    const char *number = line + strcspn(line, "0123456789");
    int64_t kilobytes = 0;
    value_parse_integer((struct span){number, strcspn(number, " ")}, &kilobytes);
    *(uint64_t *)bytes = kilobytes * 1024;
    return false;
}

/* An image that has hardly run has touched too few pages to be worth a look into /proc. */
static bool may_look(const struct recorded_process *process)
{
    enum { WORTHWHILE_CPU_NS = 1000000 };
    return usage_may_open() && process->end_cpu_ns - process->start_cpu_ns >= WORTHWHILE_CPU_NS;
}

/* This image's own high-water mark, or 0. */
static uint64_t read_own_peak(const struct recorded_process *process)
{
    uint64_t bytes = 0;
    char line[256];
    if (may_look(process) && !image.is_attached) /* that one's may be from before */
        sys_read_lines(OWN_PROC("status"), line, sizeof line, take_peak, &bytes);
    return bytes;
}

/* Letting go of the recording's pages, which the end of the image is about to do anyway, shows how
 * many there were. */
static void measure_recording(struct recorded_process *process)
{
    long statm =
        usage_may_open() ? SYS(openat, AT_FDCWD, OWN_PROC("statm"), O_RDONLY | O_CLOEXEC) : -1;
    if (statm < 0)
        return;
    int64_t before = read_rss_bytes(statm);
    bool released = recording_release_pages();
    int64_t after = read_rss_bytes(statm);
    SYS(close, statm);
    if (released && after && before > after)
        raise_atomically(&process->resident_bytes, before - after);
}

void usage_note_end(struct recorded_process *process)
{
    struct reading now;
    if (!read_usage(&now))
        return;
    process->end_cpu_ns = now.cpu_ns;
    process->system_ns = now.system_ns;
    STORE(&process->page_faults, now.page_faults);
    uint64_t peak_rss_bytes = now.peak_rss_bytes;
    if (peak_rss_bytes <= inherited_peak_rss_bytes && !(peak_rss_bytes = read_own_peak(process)))
        return;
    process->peak_rss_bytes = peak_rss_bytes;
    /* Most short programs are a little unsure, so they look only for twice as much. */
    int64_t added_bytes = (int64_t)(peak_rss_bytes - process->start_rss_bytes);
    if (recording_share_is_unsure(recording.header, process,
                                  may_look(process) ? added_bytes : added_bytes / 2))
        measure_recording(process);
}
