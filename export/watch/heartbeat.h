/* Shows our progress to whoever waits for a result: they give up when the heartbeat stops. Its
 * thread does what the first thread cannot while it sleeps or is stuck: it wakes it when the root
 * dies, and keeps a stderr that nobody reads from holding anyone up. */
#pragma once

#include <pthread.h>

#include "preload/format/layout.h"

struct heartbeat {
    struct mailbox *mailbox;
    int root_pidfd; /* may be -1 */
    pthread_t first_thread;
    _Atomic uint32_t turns;
    uint64_t work_ns;
};

/* Call it on the first thread. */
void heartbeat_start(struct heartbeat *heartbeat, struct mailbox *mailbox, int root_pidfd);

/* For each turn of the first thread's loop, which is no progress in itself. `work_ns` is the
 * processor time of the work that someone may be waiting for; any change is progress. */
void heartbeat_turn(struct heartbeat *heartbeat, uint64_t work_ns);
