/* The watcher's second thread. It wakes the first when the root dies, shows our progress to whoever
 * waits for the trace, and keeps a stderr that nobody reads from holding anyone up. */
#pragma once

#include <pthread.h>

#include "preload/format/layout.h"

struct vigil {
    struct mailbox *mailbox;
    int root_pidfd; /* may be -1 */
    pthread_t first_thread;
};

void vigil_start(struct vigil *vigil, struct mailbox *mailbox, int root_pidfd);

/* Makes stderr lead nowhere. */
void vigil_drop_stderr(void);
