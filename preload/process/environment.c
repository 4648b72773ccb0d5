#include "preload/process/environment.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/base/real.h"
#include "preload/format/text.h"
#include "preload/process/tracer.h"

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

/* An environment lies in few pages, so remembering the last good one saves most system calls. */
static bool is_readable(uintptr_t *good_page, const void *place)
{
    uintptr_t page = (uintptr_t)place & -(uintptr_t)SMALLEST_PAGE_BYTES;
    if (!page || (page != *good_page && !unwind_page_readable((uintptr_t)place)))
        return false;
    *good_page = page;
    return true;
}

/* Returns false too if that cannot be told: exec answers a bad pointer with EFAULT, and so we must
 * not crash on it. */
static bool lacks_preload(char *const *environment)
{
    const char *library = real_own_object()->l_name, *slash = strrchr(library, '/');
    uintptr_t list_page = 0, text_page = 0;
    for (; environment && is_readable(&list_page, environment) && *environment; environment++) {
        const char *entry = *environment;
        if (!is_readable(&text_page, entry))
            return false;
        if (*entry != 'L')
            continue;
        for (const char *letter = entry; *letter;)
            if (!is_readable(&text_page, ++letter))
                return false;
        const char *value = variable_if_named(entry, "LD_PRELOAD");
        if (value && strstr(value, slash ? slash + 1 : library))
            return false;
    }
    return !environment || is_readable(&list_page, environment);
}

void environment_note_preload(struct recorded_process *process, char *const *environment)
{
    if (process && lacks_preload(environment))
        process->flags |= EXEC_WITHOUT_PRELOAD;
    else if (process)
        process->flags &= ~EXEC_WITHOUT_PRELOAD;
}

size_t environment_room_to_complete(char *const *environment)
{
    if (!(seccomp_confined || image.must_publish) || !environment || !*image_paths.recording ||
        !environment_get(environment, "LD_PRELOAD") ||
        environment_get(environment, RECORDING_VARIABLE))
        return 1;
    size_t count = 0;
    while (environment[count])
        count++;
    return count + 2;
}

char *const *environment_complete(char *const *environment, char **room, size_t room_count)
{
    static char entry[sizeof RECORDING_VARIABLE + RECORDING_PATH_BYTES] = RECORDING_VARIABLE "=";
    if (room_count < 2)
        return environment;
    memcpy(entry + sizeof RECORDING_VARIABLE, image_paths.recording, RECORDING_PATH_BYTES);
    memcpy(room, environment, (room_count - 2) * sizeof *room);
    room[room_count - 2] = entry;
    room[room_count - 1] = NULL;
    return room;
}
