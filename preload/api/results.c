#include "preload/api/results.h"

#include <fcntl.h>
#include <string.h>

#include "preload/format/output_name.h"
#include "preload/io/descriptors.h"
#include "preload/libtrace.h"
#include "preload/process/root.h"
#include "preload/recording/names.h"

_Static_assert((int)RESULT_PERFETTO == LIBTRACE_PERFETTO && (int)RESULT_CHROME == LIBTRACE_CHROME &&
                   (int)RESULT_REPORT_JSON == LIBTRACE_REPORT_JSON &&
                   (int)RESULT_SUMMARY == LIBTRACE_SUMMARY &&
                   (int)RESULT_MEMORY_STATS == LIBTRACE_MEMORY_STATS,
               "the header's formats are recorded as they are");

const char *results_output_path(void)
{
    return recording.header->output_path;
}

/* Returns the length of the absolute path, which it leaves terminated, or a negative errno. */
static int make_absolute(struct thread *thread, const char *path, char *absolute)
{
    if (!path || !*path)
        return -EINVAL;
    size_t length;
    const char *text = name_text(descriptors_resolve(thread, AT_FDCWD, path), &length);
    if (!text || *text != '/')
        return -ENOENT;
    if (length >= RECORDING_PATH_BYTES - 1)
        return -ENAMETOOLONG;
    memcpy(absolute, text, length);
    absolute[length] = '\0';
    return (int)length;
}

static struct recorded_request *request_of(struct thread *thread)
{
    ref where;
    if (!thread->request && (thread->request = recording_allocate(sizeof *thread->request, &where)))
        recording_link(&recording.header->last_request, &thread->request->next, where);
    return thread->request;
}

int results_set_output_path(const char *path)
{
    if (!path || !output_pattern_valid(path))
        return -EINVAL;
    struct thread *thread = thread_enter();
    if (!thread)
        return -EAGAIN;
    struct recorded_request *request = request_of(thread);
    int result = request ? 0 : -ENOSPC;
    if (request) {
        char *expanded = request->data, *absolute = request->data + RECORDING_PATH_BYTES;
        root_expand_output(path, expanded);
        if ((result = make_absolute(thread, expanded, absolute)) > 0) {
            memcpy(recording.header->output_path, absolute, result + 1);
            recording.header->output_changed = true;
        }
    }
    thread_leave(thread);
    return result < 0 ? result : 0;
}

static int ask(struct recorded_request *request, enum request_kind kind)
{
    request->kind = kind;
    request->answered = 0;
    request->asked = 1;
    return root_wait_for_watcher(&request->answered) ? request->result : -ESRCH;
}

static bool is_format(int format)
{
    return format >= LIBTRACE_PERFETTO && format <= LIBTRACE_MEMORY_STATS;
}

static int save(enum request_kind kind, int format, const char *path)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return -EAGAIN;
    struct recorded_request *request = request_of(thread);
    int result = request ? make_absolute(thread, path, request->data) : -ENOSPC;
    if (result > 0) {
        request->format = format;
        result = ask(request, kind);
    }
    thread_leave(thread);
    return result;
}

int results_save(int format, const char *path)
{
    return is_format(format) ? save(REQUEST_SAVE, format, path) : -EINVAL;
}

int results_save_all(const char *folder)
{
    return save(REQUEST_SAVE_ALL, 0, folder);
}

static int render(struct recorded_request *request, int format, char *buffer, size_t *length)
{
    size_t capacity = buffer ? *length : 0;
    request->format = format;
    request->bytes = capacity;
    int result = ask(request, REQUEST_RENDER);
    if (result < 0)
        return result;
    size_t size = *length = request->bytes;
    if (size > capacity)
        return -ERANGE;
    for (size_t done = 0; done < size && result == 0; done += sizeof request->data) {
        request->bytes = done;
        result = ask(request, REQUEST_COPY);
        memcpy(buffer + done, request->data,
               size - done < sizeof request->data ? size - done : sizeof request->data);
    }
    if (size < capacity)
        buffer[size] = '\0';
    return result;
}

int results_render(int format, void *buffer, size_t *length)
{
    if (!is_format(format) || !length)
        return -EINVAL;
    struct thread *thread = thread_enter();
    if (!thread)
        return -EAGAIN;
    struct recorded_request *request = request_of(thread);
    int result = request ? render(request, format, buffer, length) : -ENOSPC;
    thread_leave(thread);
    return result;
}
