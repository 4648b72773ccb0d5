#include "export/proc/room.h"

#include <fcntl.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "symbolize/base/memory.h"

enum {
    LEAST_SPARED_BYTES = 2 << 20, /* also for our page tables, and for pages on their way to disk */
    SPARED_FRACTION = 16,
    /* Where one kill takes the whole group, being first in line saves nobody. */
    SPARED_FRACTION_OF_ONE_FATE = 2,
    /* Going into swap, or past memory.high, only slows the program. That is worth it for the
       totals. */
    MOST_SLOWING_BYTES = 16 << 20,
};

/* The first version of control groups writes "no limit" as a number above this. */
static const uint64_t LARGEST_LIMIT_BYTES = 1ull << 62;

static const struct group_version {
    const char *mark; /* what comes before the group's path in /proc/self/cgroup */
    const char *top, *limit, *usage, *reclaimable[3];
} group_versions[] = {
    {"0::",
     "/sys/fs/cgroup",
     "memory.max",
     "memory.current",
     {"\ninactive_file ", "\nactive_file ", "\nslab_reclaimable "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"\ntotal_inactive_file ", "\ntotal_active_file "}},
};

struct file_text {
    char text[4096]; /* empty if there is no such file */
};

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static const char *read_file(struct file_text *file, const char *folder, const char *name)
{
    snprintf(file->text, sizeof file->text, "%s/%s", folder, name);
    int fd = open(file->text, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, file->text, sizeof file->text - 1);
    if (fd >= 0)
        close(fd);
    file->text[length > 0 ? length : 0] = '\0';
    return file->text;
}

static uint64_t number_after(const char *text, const char *label, uint64_t otherwise)
{
    const char *start = label ? strstr(text, label) : NULL;
    if (!start)
        return otherwise;
    char *end;
    uint64_t number = strtoull(start += strlen(label), &end, 10);
    return end > start ? number : otherwise;
}

static uint64_t number_in(const char *folder, const char *name, uint64_t otherwise)
{
    struct file_text file;
    return number_after(read_file(&file, folder, name), "", otherwise);
}

/* The least that any level has. */
struct sharing {
    uint64_t free_bytes, unthrottled_bytes, swap_bytes;
    bool has_one_fate;
    double fullness; /* the most, of those with a limit; otherwise negative */
};

static uint64_t used_in_group(const struct group_version *version, const char *folder)
{
    struct file_text file;
    const char *figures = read_file(&file, folder, "memory.stat");
    uint64_t used = number_in(folder, version->usage, 0);
    for (size_t i = 0; i < ARRAY_SIZE(version->reclaimable); i++)
        used = excess(used, number_after(figures, version->reclaimable[i], 0));
    return used;
}

static void visit_group(const struct group_version *version, const char *folder,
                        struct sharing *sharing)
{
    bool is_second = version == group_versions;
    uint64_t limit = number_in(folder, version->limit, UINT64_MAX);
    uint64_t high = is_second ? number_in(folder, "memory.high", UINT64_MAX) : UINT64_MAX;
    if (least(limit, high) <= LARGEST_LIMIT_BYTES) {
        uint64_t used = used_in_group(version, folder);
        sharing->free_bytes = least(sharing->free_bytes, excess(limit, used));
        sharing->unthrottled_bytes = least(sharing->unthrottled_bytes, excess(high, used));
        sharing->fullness = fmax(sharing->fullness, (double)used / (double)least(limit, high));
        sharing->swap_bytes = is_second ? sharing->swap_bytes : 0;
    }
    if (is_second && sharing->swap_bytes)
        sharing->swap_bytes =
            least(sharing->swap_bytes, excess(number_in(folder, "memory.swap.max", UINT64_MAX),
                                              number_in(folder, "memory.swap.current", 0)));
    sharing->has_one_fate |= is_second && number_in(folder, "memory.oom.group", 0);
}

/* In a container the top folder is the container's own group, and those below it may be missing. */
static void visit_groups(const struct group_version *version, const char *path,
                         struct sharing *sharing)
{
    char *folder = xasprintf("%s%s/", version->top, strcmp(path, "/") ? path : "");
    for (char *slash; (slash = strrchr(folder + strlen(version->top), '/'));) {
        *slash = '\0';
        visit_group(version, folder, sharing);
    }
    free(folder);
}

/* `process` is a folder of /proc. */
static struct sharing read_sharing(const char *process)
{
    struct file_text file;
    const char *machine = read_file(&file, "/proc", "meminfo");
    struct sharing sharing = {
        .free_bytes = number_after(machine, "MemAvailable:", LARGEST_LIMIT_BYTES >> 10) << 10,
        .unthrottled_bytes = UINT64_MAX,
        .swap_bytes = number_after(machine, "SwapFree:", 0) << 10,
        .fullness = -1};
    uint64_t total_bytes = number_after(machine, "MemTotal:", 0) << 10,
             available_bytes = sharing.free_bytes;
    read_file(&file, process, "cgroup");
    for (char *rest = file.text, *line; (line = strsep(&rest, "\n"));)
        for (size_t i = 0; i < ARRAY_SIZE(group_versions); i++) {
            const char *mark = strstr(line, group_versions[i].mark);
            if (mark && (mark == line || *mark == ':'))
                visit_groups(&group_versions[i], mark + strlen(group_versions[i].mark), &sharing);
        }
    if (sharing.fullness < 0 && total_bytes)
        sharing.fullness = (double)excess(total_bytes, available_bytes) / (double)total_bytes;
    return sharing;
}

double room_fullness(pid_t pid)
{
    char process[32] = "/proc/self";
    if (pid)
        snprintf(process, sizeof process, "/proc/%d", pid);
    return read_sharing(process).fullness;
}

uint64_t room_shared_bytes(void)
{
    struct sharing sharing = read_sharing("/proc/self");
    uint64_t fraction = sharing.has_one_fate ? SPARED_FRACTION_OF_ONE_FATE : SPARED_FRACTION;
    uint64_t harmless = least(sharing.free_bytes, sharing.unthrottled_bytes);
    uint64_t slowing = least(sharing.free_bytes + sharing.swap_bytes, MOST_SLOWING_BYTES);
    uint64_t bytes = harmless > slowing ? harmless : slowing;
    return excess(bytes, LEAST_SPARED_BYTES + bytes / fraction);
}

/* Returns 0 without a /proc. */
static uint64_t own_bytes(const char *label)
{
    struct file_text file;
    return number_after(read_file(&file, "/proc/self", "status"), label, 0) << 10;
}

static uint64_t left_under(int resource, const char *label)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY
               ? excess(limit.rlim_cur, own_bytes(label))
               : UINT64_MAX;
}

uint64_t room_bytes(void)
{
    return least(room_shared_bytes(),
                 least(left_under(RLIMIT_AS, "VmSize:"), left_under(RLIMIT_DATA, "VmData:")));
}

uint64_t room_confine(uint64_t most_bytes)
{
    uint64_t room = least(room_bytes(), most_bytes), data_bytes = own_bytes("VmData:");
    struct rlimit limit;
    if (data_bytes && getrlimit(RLIMIT_DATA, &limit) == 0) {
        limit.rlim_cur = least(limit.rlim_cur, data_bytes + room);
        setrlimit(RLIMIT_DATA, &limit);
    }
    return room;
}

void room_volunteer(void)
{
    static const char highest[] = "1000";
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    (void)!write(fd, highest, strlen(highest));
    close(fd);
}
