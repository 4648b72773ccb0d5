/* Finds a path by walking back over the timeline, from each wait to its waker. That is exact for a
 * stretch too short for the library's samples, but only as far as the timeline holds its calls. */
#pragma once

#include "export/model/path.h"

struct stalled_turn {
    thread_id thread;
    uint64_t start_ns, end_ns;
};

/* Adds the path of each. The model's events must be sorted. */
void path_walk_stalls(struct model *model, const struct stalled_turn *turns, size_t count);

/* Prepares the path of one process, or of the root if `pid` is 0, for a look at a stretch of time.
 * It is replaced by a walk if it is missing or too coarse for that. So is a server's, whose end has
 * nothing to do with a request: the walk starts from its last reply in that stretch. */
void path_walk_range(struct model *model, int32_t pid, uint64_t start_ns, uint64_t end_ns);
