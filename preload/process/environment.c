#include "preload/process/environment.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/base/sys.h"
#include "preload/format/layout.h"
#include "preload/format/text.h"
#include "preload/format/values.h"

enum { MAX_ANCESTORS = 32, MAPS_BUFFER_BYTES = 16 << 10, MAX_MAPS_BYTES = 1 << 20 };

/* The loader's pointer to argc, which the arguments and the environment follow. */
extern long *__libc_stack_end __attribute__((weak));

char *const *environment_arguments(void)
{
    static char *const none[] = {NULL, NULL, NULL, NULL};
    return &__libc_stack_end ? (char **)(__libc_stack_end + 1) : none;
}

static char *const *initial_environment(void)
{
    return environment_arguments() + (&__libc_stack_end ? *__libc_stack_end : 0) + 1;
}

char *const *environment_current(void)
{
    return environ ? environ : initial_environment();
}

/* Some programs find the auxiliary vector by walking past the end of `environ`. */
static size_t count_auxiliary_words(char *const *vector)
{
    size_t words = 0;
    while (vector[words])
        words += 2;
    return words;
}

void environment_publish(const char *value)
{
    static const char prefix[] = RECORDING_VARIABLE "=";
    if (!environ)
        return;
    size_t count = 0, kept = 0;
    while (environ[count])
        count++;
    size_t tail = environ == initial_environment() ? count_auxiliary_words(environ + count + 1) : 0;
    size_t array_bytes = (count + 2 + tail + 2) * sizeof *environ;
    size_t entry_bytes = sizeof prefix + strlen(value);
    long start = SYS(mmap, NULL, array_bytes + entry_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (sys_failed(start))
        return;
    char **array = (char **)start;
    struct text entry = text_in((char *)start + array_bytes, entry_bytes);
    TEXT_ADD(&entry, prefix, value);
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], prefix, strlen(prefix)) != 0)
            array[kept++] = environ[i];
    array[kept++] = entry.data;
    memcpy(array + kept + 1, environ + count + 1, tail * sizeof *environ);
    environ = array;
}

static void proc_path(char *path, size_t capacity, int64_t pid, const char *file)
{
    struct text text = text_in(path, capacity);
    text_add(&text, "/proc/");
    text_add_number(&text, pid, 10, 1);
    text_add(&text, file);
}

static int64_t parent_of(int64_t pid)
{
    char path[48], status[128];
    proc_path(path, sizeof path, pid, "/stat");
    sys_read_file(path, status, sizeof status);
    const char *name_end = strrchr(status, ')');
    if (!name_end || strlen(name_end) < sizeof ") S ")
        return 0;
    const char *number = name_end + strlen(") S ");
    int64_t parent;
    return value_parse_integer((struct span){number, strcspn(number, " ")}, &parent) ? parent : 0;
}

/* Looks through the complete lines of `maps`. */
static bool find_in_maps(char *maps, char *path, size_t capacity)
{
    char *end = strstr(maps, RECORDING_SUFFIX "\n");
    if (!end)
        return false;
    end[strlen(RECORDING_SUFFIX)] = '\0';
    const char *line = strrchr(maps, '\n'), *start = strchr(line ? line : maps, '/');
    if (!start || !strstr(start, "/" RECORDING_PREFIX))
        return false;
    struct text text = text_in(path, capacity);
    text_add(&text, start);
    return !text.cut;
}

static bool search_process(int64_t pid, char *path, size_t capacity)
{
    static char maps[MAPS_BUFFER_BYTES];
    proc_path(path, capacity, pid, "/maps");
    long fd = SYS(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), length;
    if (fd < 0)
        return false;
    bool found = false;
    /* The kernel ends each read at the end of a line. */
    for (long total = 0; !found && total < MAX_MAPS_BYTES; total += length) {
        if ((length = SYS(read, fd, maps, sizeof maps - 1)) <= 0)
            break;
        maps[length] = '\0';
        found = find_in_maps(maps, path, capacity);
    }
    SYS(close, fd);
    return found;
}

bool environment_search_ancestors(char *path, size_t capacity)
{
    int64_t pid = SYS(getppid);
    for (int i = 0; i < MAX_ANCESTORS && pid > 0; i++, pid = parent_of(pid))
        if (search_process(pid, path, capacity))
            return true;
    return false;
}
