/* Gets hold of modules' files as soon as they are met, and symbolizes on another core while the
 * program runs, so that its exit need not wait for that. */
#pragma once

#include <pthread.h>

#include "export/modules/code.h"

struct ahead {
    struct code code;
    pthread_mutex_t lock;                     /* guards `code` */
    _Atomic bool wanted;                      /* someone is waiting for the lock */
    struct recording_file file, holders_file; /* a view for each of the two threads */
    ref done_below;                           /* every stack before this has been looked at */
};

/* Without a thread or a second view of the file, it still holds the code for conversions. */
void ahead_start(struct ahead *ahead, const struct recording_file *file);

/* Between these, `code` is the caller's. */
void ahead_pause(struct ahead *ahead);
void ahead_resume(struct ahead *ahead);
