/* Locks that processes share. Each worker may wait only a little, so they are judged together. */
#pragma once

#include "export/analysis/base/analysis.h"

/* If there are waits for such locks, calls `examine` with one subject that has them all, as if they
 * were waits for the private locks of the process that waited longest. It also has the calls that
 * their holders made. */
void shared_locks_examine(struct analysis *analysis,
                          void (*examine)(struct analysis *analysis,
                                          const struct subject *subject));
