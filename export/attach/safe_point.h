/* Whether a thread may call malloc and dlopen where it is. It must hold none of the locks of the
 * allocator or the loader, and must not be in the middle of changing what they guard. */
#pragma once

#include "export/attach/stopped.h"
#include "export/attach/target.h"

/* What a stop would do to a thread, from the least to the most. */
enum disturbance {
    DISTURBS_NOTHING,   /* it waits, and would go on waiting */
    DISTURBS_TIMEOUT,   /* its timeout would start again */
    DISTURBS_BY_CHANCE, /* it runs, and may just then be in a call like the next */
    DISTURBS_OTHERS,    /* see safe_point_may_wake_others */
    DISTURBS_RESULT,    /* its call might end early, as a write does; or it is of no use to us */
};

enum answer {
    ANSWER_TAKEN,
    ANSWER_NOT_HERE,
    ANSWER_NOT_YET, /* the process is not ready, so another thread would do no better */
};

/* Offers the threads that a stop would disturb the least, and others only if those are of no use,
 * for a few seconds or until one is taken. `allowed` is how far it has come. */
void safe_point_offer_threads(const struct target *target,
                              enum answer (*take)(pid_t tid, enum disturbance allowed,
                                                  void *context),
                              void *context);

/* The kernel does not drop an ignored signal that is for a traced thread, but wakes another thread
 * for it, whose epoll_wait then fails. The usual one is the SIGCHLD for that thread's own child. */
bool safe_point_may_wake_others(pid_t tid);

bool safe_point_holds(const struct target *target, const struct stopped *stopped);
