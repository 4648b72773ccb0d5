#include "preload/process/ancestors.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#include "preload/base/sys.h"
#include "preload/format/layout.h"
#include "preload/format/text.h"
#include "preload/format/values.h"

enum { MAX_ANCESTORS = 32, MAX_MAPPINGS = 10000, BUFFER_BYTES = 16 << 10 };

static BULKY char buffer[BUFFER_BYTES];

struct proc_path {
    char text[48];
};

static struct proc_path proc_path(int64_t pid, const char *file)
{
    struct proc_path path;
    struct text text = text_in(path.text, sizeof path.text);
    text_add(&text, "/proc/");
    text_add_number(&text, pid, 10, 1);
    text_add(&text, file);
    return path;
}

static int64_t number_at(const char *digits)
{
    int64_t number;
    return value_parse_integer((struct span){digits, strcspn(digits, " ")}, &number) ? number : 0;
}

/* A first thread that has ended shows no mappings, although the others still have them. */
static int64_t other_thread_of(int64_t pid)
{
    long fd = SYS(openat, AT_FDCWD, proc_path(pid, "/task").text, O_RDONLY | O_CLOEXEC);
    long length = fd < 0 ? 0 : SYS(getdents64, fd, buffer, sizeof buffer);
    int64_t found = 0;
    for (long at = 0; at < length && (!found || found == pid);) {
        const struct dirent64 *entry = (const void *)(buffer + at);
        found = number_at(entry->d_name);
        at += entry->d_reclen;
    }
    if (fd >= 0)
        SYS(close, fd);
    return found;
}

struct search {
    char *path;
    unsigned lines;
    bool found;
};

static bool take_mapping(char *line, void *context)
{
    struct search *search = context;
    const char *start = strchr(line, '/'), *end = start ? strrchr(start, '.') : NULL;
    if (end && strcmp(end, RECORDING_SUFFIX) == 0 && strstr(start, "/" RECORDING_PREFIX)) {
        struct text text = text_in(search->path, RECORDING_PATH_BYTES);
        text_add(&text, start);
        search->found = !text.cut;
    }
    return !search->found && ++search->lines < MAX_MAPPINGS;
}

bool ancestors_find_recording(int32_t pid, char *path)
{
    for (int i = 0; i < MAX_ANCESTORS && pid > 0; i++) {
        char status[128];
        sys_read_file(proc_path(pid, "/stat").text, status, sizeof status);
        const char *name_end = strrchr(status, ')');
        if (!name_end || strlen(name_end) < sizeof ") S ")
            break;
        struct search search = {.path = path};
        sys_read_lines(proc_path(name_end[2] == 'Z' ? other_thread_of(pid) : pid, "/maps").text,
                       buffer, sizeof buffer, take_mapping, &search);
        if (search.found)
            return true;
        pid = (int32_t)number_at(name_end + strlen(") S "));
    }
    return false;
}
