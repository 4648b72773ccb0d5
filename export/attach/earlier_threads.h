/* The threads that were there before the attach. The library learns of one only at its first hook,
 * so we give each its record of time, and keep that up to date. */
#pragma once

#include "export/attach/visit.h"
#include "export/recording/file.h"

struct earlier_threads {
    VEC(struct earlier_thread {
        pid_t tid; /* as /proc calls it */
        ref record;
    })
    list;
    uint64_t next_look_ns;
};

/* Between ATTACH_PREPARE and ATTACH_BEGIN. */
void earlier_threads_list(struct earlier_threads *threads, struct recording_file *file, pid_t pid);

/* With `visit`, it does so only now and then, and under --cpu it starts the samples of a thread
 * that computes without reaching a hook. */
void earlier_threads_update(struct earlier_threads *threads, struct recording_file *file, pid_t pid,
                            struct visit *visit);
