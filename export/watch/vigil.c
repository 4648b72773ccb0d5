#include "export/watch/vigil.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "export/recording/mailbox.h"

enum {
    HEARTBEAT_MS = 125,
    PROGRESS_NS = 250000,       /* processor time in one heartbeat that counts as working */
    STDERR_PATIENCE_MS = 10000, /* for a slow reader, once the root has been let go */
    SMALL_STACK_BYTES = 256 << 10,
    INTERRUPTION = SIGURG,
};

static uint64_t own_cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

void vigil_drop_stderr(void)
{
    int nothing = open("/", O_PATH | O_CLOEXEC);
    if (dup2(nothing, STDERR_FILENO) < 0)
        close(STDERR_FILENO);
    if (nothing != STDERR_FILENO)
        close(nothing);
}

/* stdio holds the stream's lock while it writes. */
static bool is_stuck_in_stderr(void)
{
    if (ftrylockfile(stderr) == 0) {
        funlockfile(stderr);
        return false;
    }
    return poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) == 0;
}

/* The root's parent may read stderr only after it has waited for the root, or never. */
static void end_stall(struct vigil *vigil, int stalled_ms)
{
    if (!vigil->mailbox->root_reported)
        mailbox_advance(&vigil->mailbox->root_reported);
    if (stalled_ms > STDERR_PATIENCE_MS) {
        vigil_drop_stderr();
        pthread_kill(vigil->first_thread, INTERRUPTION);
    }
}

/* It runs until the first thread ends the process. */
static void *keep_vigil(void *context)
{
    struct vigil *vigil = context;
    struct pollfd root = {.fd = vigil->root_pidfd, .events = POLLIN};
    int stalled_ms = 0;
    for (uint64_t cpu_ns = 0;; cpu_ns = own_cpu_ns()) {
        if (poll(&root, 1, HEARTBEAT_MS) > 0) {
            root.fd = -1;
            mailbox_advance(&vigil->mailbox->bell);
        } else if (own_cpu_ns() - cpu_ns > PROGRESS_NS) {
            vigil->mailbox->heartbeat++;
        } else if (is_stuck_in_stderr()) {
            end_stall(vigil, stalled_ms += HEARTBEAT_MS);
        }
    }
    return NULL;
}

static void do_nothing(int number)
{
    (void)number;
}

static void allow_interruption(void)
{
    sigaction(INTERRUPTION, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, INTERRUPTION);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
}

void vigil_start(struct vigil *vigil, struct mailbox *mailbox, int root_pidfd)
{
    *vigil = (struct vigil){mailbox, root_pidfd, pthread_self()};
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, SMALL_STACK_BYTES);
    pthread_create(&thread, &small, keep_vigil, vigil);
    pthread_attr_destroy(&small);
    allow_interruption();
}
