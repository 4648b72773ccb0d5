#include "preload/base/say.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "preload/base/sys.h"

enum { MAX_PARTS = 12, PATIENCE_NS = 200000000 };

/* glibc's, from 2.32 on. */
const char *strerrordesc_np(int error) __attribute__((weak));

void say_all(const char *const *strings)
{
    struct iovec parts[MAX_PARTS + 2] = {{"libtrace: ", strlen("libtrace: ")}};
    int count = 1;
    for (; *strings && count <= MAX_PARTS; strings++)
        parts[count++] = (struct iovec){(void *)*strings, strlen(*strings)};
    parts[count++] = (struct iovec){"\n", 1};

    uint64_t mask = signals_block_handlers();
    /* Nobody may be reading a full pipe until the program has ended. */
    struct pollfd room = {.fd = STDERR_FILENO, .events = POLLOUT};
    long ready = SYS(ppoll, &room, 1, &((struct timespec){0, PATIENCE_NS}));
    long result = ready ? SYS(writev, STDERR_FILENO, parts, count) : 0;
    if (result == -EPIPE || result == -EFBIG) {
        uint64_t raised = 1ull << ((result == -EPIPE ? SIGPIPE : SIGXFSZ) - 1);
        SYS(rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
    }
    signals_restore(mask);
}

const char *say_error(long error)
{
    const char *text = strerrordesc_np ? strerrordesc_np((int)-error) : NULL;
    return text ? text : "system error";
}
