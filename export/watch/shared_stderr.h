/* The watcher has the root's stderr, for the summary. Nobody should notice that. */
#pragma once

#include "export/proc/probe.h"

struct shared_stderr {
    bool is_pipe;
    uint64_t last_shared_ns;
};

struct shared_stderr shared_stderr_open(uint64_t now_ns);

/* Whoever reads the root's stderr must see its end of file when the root has closed it. Call it
 * often, unless the root is exiting. */
void shared_stderr_follow(struct shared_stderr *shared, const struct probe *root, uint64_t now_ns);

/* Makes stderr lead nowhere. */
void shared_stderr_drop(void);

/* Whether another thread waits for room in it. */
bool shared_stderr_is_stuck(void);
