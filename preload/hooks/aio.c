/* Asynchronous I/O. The kernel, or a thread of libc's own, moves the bytes where no hook sees it,
 * and the program need never ask for the result. So we record the time for which it is blocked, and
 * say that the rest is missing. */
#include "preload/hooks/aio.h"

#include <aio.h>

#include "preload/hooks/io_shapes.h"

#define WITHOUT_FILE(label) \
    struct io_call io;      \
    io_begin_named(&io, IO_TYPE(label, OTHER), "asynchronous I/O", origin)

static void note_request(bool accepted)
{
    int saved_errno = errno;
    if (accepted && thread_ensure())
        tracer_set_flag(UNSEEN_ASYNC_IO);
    errno = saved_errno;
}

long aio_submit_call(long (*real)(const long *), const long *arguments)
{
    long result = real(arguments);
    note_request(result > 0);
    return result;
}

long aio_events_call(long (*real)(const long *), const long *arguments,
                     const struct unwind_origin *origin)
{
    if (!arguments[1]) /* it asks for no least number of events, so it does not wait */
        return real(arguments);
    WITHOUT_FILE("io_getevents");
    long result = real(arguments);
    io_end(&io, result);
    return result;
}

#define REQUEST(name, ...) WRAP(int, name, __VA_ARGS__, , note_request(result == 0))

REQUEST(aio_read, (struct aiocb * request), (request))
REQUEST(aio_read64, (struct aiocb64 * request), (request))
REQUEST(aio_write, (struct aiocb * request), (request))
REQUEST(aio_write64, (struct aiocb64 * request), (request))
REQUEST(aio_fsync, (int kind, struct aiocb *request), (kind, request))
REQUEST(aio_fsync64, (int kind, struct aiocb64 *request), (kind, request))

#define SUSPEND(name, type)                                                                     \
    WRAP(int, name, (const struct type *const list[], int count, const struct timespec *limit), \
         (list, count, limit), const struct unwind_origin *origin = CALLER;                     \
         WITHOUT_FILE("aio_suspend"), io_end(&io, result))

SUSPEND(aio_suspend, aiocb)
SUSPEND(aio_suspend64, aiocb64)

/* It may fail after some of its requests have been made. Its version from before glibc 2.4 behaves
 * differently, and is left alone. */
#define LIST(hook, name, type)                                                           \
    WRAP_REAL(int, hook, REAL(name),                                                     \
              (int mode, struct type *const list[], int count, struct sigevent *notice), \
              (mode, list, count, notice), const struct unwind_origin *origin = CALLER;  \
              WITHOUT_FILE("lio_listio"), io_end(&io, result);                           \
              note_request(count > 0 && (result == 0 || errno != EINVAL)))

LIST(versioned_list, lio_listio, aiocb)
LIST(versioned_list64, lio_listio64, aiocb64)
LIST(versioned_older_list, lio_listio, aiocb)
LIST(versioned_older_list64, lio_listio64, aiocb64)
EXPORT_VERSION(versioned_list, "lio_listio@@GLIBC_2.34");
EXPORT_VERSION(versioned_list64, "lio_listio64@@GLIBC_2.34");
EXPORT_VERSION(versioned_older_list, "lio_listio@GLIBC_2.4");
EXPORT_VERSION(versioned_older_list64, "lio_listio64@GLIBC_2.4");
