#include "export/scan/room.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "symbolize/base/memory.h"

enum { TRIFLE_BYTES = 4 << 20 }; /* less than a conversion takes */

/* The number that follows `label` at the start of a line, or `otherwise`. */
static uint64_t number_in(const char *folder, const char *name, const char *label,
                          uint64_t otherwise)
{
    char *path = xasprintf("%s/%s", folder, name), *line = NULL, *end;
    FILE *file = fopen(path, "re");
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;)
        if (strncmp(line, label, strlen(label)) == 0) {
            uint64_t number = strtoull(line + strlen(label), &end, 10);
            otherwise = end > line + strlen(label) ? number : otherwise;
            break;
        }
    if (file)
        fclose(file);
    free(line);
    free(path);
    return otherwise;
}

/* Going past the limit of a group or of any above it could get the program killed. In a container
 * the top folder is the container's own group. */
static bool fits_in_groups(char *line, uint64_t bytes)
{
    static const struct {
        const char *mark, *top, *limit, *usage, *cache;
    } versions[] = {{"0::", "/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file "},
                    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes",
                     "memory.usage_in_bytes", "total_inactive_file "}};
    bool fits = true;
    line[strcspn(line, "\n")] = '\0';
    for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
        const char *mark = strstr(line, versions[i].mark);
        char *folder =
            xasprintf("%s%s/", versions[i].top, mark ? mark + strlen(versions[i].mark) : "");
        for (char *slash; mark && (slash = strrchr(folder + strlen(versions[i].top), '/'));) {
            *slash = '\0';
            uint64_t limit = number_in(folder, versions[i].limit, "", UINT64_MAX);
            fits &= limit == UINT64_MAX ||
                    number_in(folder, versions[i].usage, "", 0) + bytes <=
                        limit + number_in(folder, "memory.stat", versions[i].cache, 0);
        }
        free(folder);
    }
    return fits;
}

bool room_is_free(uint64_t bytes)
{
    if (bytes < TRIFLE_BYTES)
        return true;
    struct rlimit space;
    bool fits = bytes >> 10 <= number_in("/proc", "meminfo", "MemAvailable:", UINT64_MAX) &&
                (getrlimit(RLIMIT_AS, &space) != 0 ||
                 bytes + (number_in("/proc/self", "status", "VmSize:", 0) << 10) <= space.rlim_cur);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    char *line = NULL;
    for (size_t capacity = 0; fits && groups && getline(&line, &capacity, groups) > 0;)
        fits = fits_in_groups(line, bytes);
    free(line);
    if (groups)
        fclose(groups);
    return fits;
}
