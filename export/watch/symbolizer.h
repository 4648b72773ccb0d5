/* A thread that symbolizes new stacks while the program runs, so that its exit need not wait for
 * that. It keeps to a small share of the free memory, gives that back when the program needs it,
 * and lets go of the files that the program has deleted. */
#pragma once

#include <pthread.h>

#include "export/modules/deleted_files.h"

/* Something that one thread asks another for, again and again. */
struct errand {
    _Atomic uint32_t asked, done;
};

struct symbolizer {
    struct code code;
    pthread_mutex_t lock;       /* guards `code` */
    struct recording_file file; /* the thread's own view */
    pthread_t thread;
    bool has_thread, is_watchers;

    _Atomic uint32_t is_pausing; /* a futex: someone wants the lock */
    _Atomic bool is_resting;     /* a conversion does the same work */
    _Atomic bool holds_memory, must_release;
    struct errand catch_up, sweep;

    ref done_below; /* every stack before this has been looked at */
    struct deleted_files deleted;
};

/* Without a thread, it still holds the code for conversions. Only the watcher's tells the program
 * which modules are open. */
void symbolizer_start(struct symbolizer *symbolizer, const struct recording_file *file,
                      bool is_watchers);

/* These never wait. When one returns false, the recording's bell rings once it is worth another
 * call. */

/* Returns true when `code` is the caller's, until symbolizer_resume. */
bool symbolizer_pause(struct symbolizer *symbolizer);
/* Returns true when it holds no symbols to speak of, or is paused. */
bool symbolizer_release_memory(struct symbolizer *symbolizer);

/* After a pause, it looks at no new stack by itself until symbolizer_end_rest. */
void symbolizer_resume(struct symbolizer *symbolizer);
void symbolizer_end_rest(struct symbolizer *symbolizer);

/* Has the next pause wait until it has seen the stacks so far. What a conversion loads is gone
 * after it, so this pays if more conversions may follow. */
void symbolizer_catch_up(struct symbolizer *symbolizer);

/* Waits, for a short while at most, until it has let go of the files that are deleted by now. */
void symbolizer_await_sweep(struct symbolizer *symbolizer);

/* The thread's processor time while a conversion or a scan waits for it; otherwise 0. */
uint64_t symbolizer_awaited_cpu_ns(const struct symbolizer *symbolizer);
