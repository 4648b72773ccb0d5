/* A process has another number in each pid namespace that it is in. /proc uses those of one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Whether /proc has the numbers of the namespace with this inode. For 0, an unknown one, it has. */
bool pids_are_those_of(uint64_t pid_namespace);

/* What a process or thread that /proc knows calls itself, or 0. */
pid_t pids_own_number(pid_t pid);

/* What /proc calls the process that has this number in that namespace, or 0. It looks at every
 * process. If none is known to match, the result may be one that we may not look at. */
pid_t pids_find(uint64_t pid_namespace, pid_t own_number);
