/* Children that have ended and that nobody has reaped. Only the kernel can tell them from those
 * whose parent ignores SIGCHLD, or waits for them past our hooks. */
#pragma once

#include "export/recording/file.h"
#include "symbolize/base/vec.h"

typedef VEC(struct ended_child {
    ref record;
    uint64_t ended_ns, next_look_ns;
}) ended_children;

/* For any process that has ended. */
void zombies_add(ended_children *children, struct recording_file *file, ref record,
                 uint64_t now_ns);

/* Marks the records of those that are zombies, ever more seldom, and forgets the others. */
void zombies_look(ended_children *children, struct recording_file *file, uint64_t now_ns);
