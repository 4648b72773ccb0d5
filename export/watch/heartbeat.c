#include "export/watch/heartbeat.h"

#include <poll.h>
#include <signal.h>

#include "export/jobs/thread.h"
#include "export/proc/clock.h"
#include "export/recording/mailbox.h"
#include "export/watch/shared_stderr.h"

enum {
    BEAT_MS = 125,
    PROGRESS_NS = 250000,       /* processor time that counts as working */
    STDERR_PATIENCE_MS = 10000, /* for a slow reader, once the root has been let go */
    STACK_BYTES = 256 << 10,
    INTERRUPTION = SIGURG,
};

/* The root's parent may read stderr only after it has waited for the root, or never. */
static void end_stall(struct heartbeat *heartbeat, int stalled_ms)
{
    if (!heartbeat->mailbox->root_reported)
        mailbox_advance(&heartbeat->mailbox->root_reported);
    if (stalled_ms > STDERR_PATIENCE_MS) {
        shared_stderr_drop();
        pthread_kill(heartbeat->first_thread, INTERRUPTION);
    }
}

/* It runs until the first thread ends the process. */
static void *beat(void *context)
{
    struct heartbeat *heartbeat = context;
    struct pollfd root = {.fd = heartbeat->root_pidfd, .events = POLLIN};
    clockid_t clock;
    pthread_getcpuclockid(heartbeat->first_thread, &clock);
    for (int stalled_ms = 0;;) {
        uint64_t cpu_ns = clock_ns(clock);
        uint32_t turns = heartbeat->turns;
        if (poll(&root, 1, BEAT_MS) > 0) {
            root.fd = -1;
            mailbox_advance(&heartbeat->mailbox->bell);
        } else if (turns != heartbeat->turns) {
            continue;
        } else if (clock_ns(clock) - cpu_ns > PROGRESS_NS) {
            heartbeat->mailbox->heartbeat++;
        } else if (shared_stderr_is_stuck()) {
            end_stall(heartbeat, stalled_ms += BEAT_MS);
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

void heartbeat_start(struct heartbeat *heartbeat, struct mailbox *mailbox, int root_pidfd)
{
    *heartbeat = (struct heartbeat){
        .mailbox = mailbox, .root_pidfd = root_pidfd, .first_thread = pthread_self()};
    pthread_t thread;
    thread_start(&thread, beat, heartbeat, STACK_BYTES);
    allow_interruption();
}

void heartbeat_turn(struct heartbeat *heartbeat, uint64_t work_ns)
{
    heartbeat->turns++;
    if (work_ns - heartbeat->work_ns <= PROGRESS_NS) /* a drop is a job that has ended */
        return;
    heartbeat->work_ns = work_ns;
    heartbeat->mailbox->heartbeat++;
}
