#include "preload/process/ancestors.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>

#include "preload/base/sys.h"
#include "preload/format/shared.h"
#include "preload/format/text.h"
#include "preload/format/values.h"

enum { MAX_ANCESTORS = 32, MAX_MAPPINGS = 10000, BUFFER_BYTES = 16 << 10 };

static BULKY char buffer[BUFFER_BYTES];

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
    return value_parse_integer((struct span){digits, strcspn(digits, " \t")}, &number) ? number : 0;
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
    if (end &&
        (strcmp(end, RECORDING_SUFFIX) == 0 || strcmp(end, RECORDING_SUFFIX " (deleted)") == 0) &&
        strstr(start, "/" RECORDING_PREFIX)) {
        struct text text = text_in(search->path, RECORDING_PATH_BYTES);
        text_add_bytes(&text, start, (size_t)(end - start) + strlen(RECORDING_SUFFIX));
        search->found = !text.cut;
    }
    return !search->found && ++search->lines < MAX_MAPPINGS;
}

struct ancestor {
    int32_t parent; /* 0 if it has none, or cannot be looked at */
    bool first_thread_ended;
};

static struct ancestor look_at(int32_t pid)
{
    char status[128];
    sys_read_file(proc_path(pid, "/stat").text, status, sizeof status);
    const char *name_end = strrchr(status, ')');
    if (!name_end || strlen(name_end) < sizeof ") S ")
        return (struct ancestor){0};
    return (struct ancestor){(int32_t)number_at(name_end + strlen(") S ")), name_end[2] == 'Z'};
}

bool ancestors_find_recording(int32_t pid, char *path)
{
    struct search search = {.path = path};
    for (int i = 0; i < MAX_ANCESTORS && pid > 0 && !search.found; i++) {
        struct ancestor ancestor = look_at(pid);
        search.lines = 0;
        sys_read_lines(
            proc_path(ancestor.first_thread_ended ? other_thread_of(pid) : pid, "/maps").text,
            buffer, sizeof buffer, take_mapping, &search);
        pid = ancestor.parent;
    }
    return search.found;
}

/* ---- The watcher. This may run under a seccomp filter that we do not know yet, so it makes only
 * calls that the loader has made too. ---- */

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Another user's process could take the same name, and offer us any file. */
static bool is_our_command(int64_t pid)
{
    static const char name[] = "Name:\tlibtrace\n", user[] = "\nUid:\t";
    sys_read_file(proc_path(pid, "/status").text, buffer, 512);
    const char *line = strncmp(buffer, name, strlen(name)) == 0 ? strstr(buffer, user) : NULL;
    return line && number_at(line + strlen(user)) == (int64_t)getauxval(AT_UID);
}

/* Its words are COMMAND watch RECORDING TRACE. */
static bool is_watcher_of(int64_t pid, const char *recording_path)
{
    if (!is_our_command(pid))
        return false;
    memset(buffer, 0, sizeof buffer);
    sys_read_file(proc_path(pid, "/cmdline").text, buffer, sizeof buffer - sizeof "watch");
    const char *verb = buffer + strlen(buffer) + 1;
    return strcmp(verb, "watch") == 0 &&
           strcmp(base_name(verb + sizeof "watch"), base_name(recording_path)) == 0;
}

/* Returns its pid, or 0. The list is one line of any length, with a space after each number. */
static int64_t watcher_among_children(int32_t parent, const char *recording_path)
{
    struct proc_path file = proc_path(parent, "/task/");
    struct text text = {file.text, strlen(file.text), sizeof file.text, false};
    text_add_number(&text, parent, 10, 1);
    text_add(&text, "/children");
    long fd = SYS(openat, AT_FDCWD, file.text, O_RDONLY | O_CLOEXEC), length;
    if (fd < 0)
        return 0;
    char part[512];
    int64_t pid = 0, found = 0;
    while (!found && (length = SYS(read, fd, part, sizeof part)) > 0) {
        for (long at = 0; at < length && !found; at++) {
            if (part[at] == ' ' && is_watcher_of(pid, recording_path))
                found = pid;
            pid = part[at] == ' ' ? 0 : 10 * pid + (part[at] - '0');
        }
    }
    SYS(close, fd);
    return found;
}

/* The watcher is an orphan, so pid 1 or a subreaper among our ancestors has adopted it. */
bool ancestors_find_watchers_link(int32_t pid, const char *recording_path, struct proc_path *link)
{
    int64_t watcher = watcher_among_children(1, recording_path);
    for (int i = 0; i < MAX_ANCESTORS && pid > 1 && !watcher; i++, pid = look_at(pid).parent)
        watcher = watcher_among_children(pid, recording_path);
    _Static_assert(WATCHER_RECORDING_FD == 3, "the link's name");
    *link = proc_path(watcher, "/fd/3");
    return watcher;
}
