#include "export/watch/shared_stderr.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { GRACE_NS = 250000000 }; /* many programs close stderr just before they exit */

struct shared_stderr shared_stderr_open(uint64_t now_ns)
{
    struct stat status;
    bool is_pipe = fstat(STDERR_FILENO, &status) == 0 &&
                   (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
    return (struct shared_stderr){is_pipe, now_ns};
}

void shared_stderr_follow(struct shared_stderr *shared, const struct probe *root, uint64_t now_ns)
{
    if (!shared->is_pipe || now_ns - shared->last_shared_ns < GRACE_NS / 2)
        return;
    if (probe_shares_file(root, STDERR_FILENO)) {
        shared->last_shared_ns = now_ns;
    } else if (now_ns - shared->last_shared_ns > GRACE_NS && !probe_has_ended(root)) {
        shared_stderr_drop();
        shared->is_pipe = false;
    }
}

void shared_stderr_drop(void)
{
    int nothing = open("/", O_PATH | O_CLOEXEC);
    if (dup2(nothing, STDERR_FILENO) < 0)
        close(STDERR_FILENO);
    if (nothing != STDERR_FILENO)
        close(nothing);
}

/* stdio holds the stream's lock while it writes. */
bool shared_stderr_is_stuck(void)
{
    if (ftrylockfile(stderr) == 0) {
        funlockfile(stderr);
        return false;
    }
    return poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) == 0;
}
