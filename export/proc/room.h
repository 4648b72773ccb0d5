/* How much more memory this process can take without harm to the program, whose limits it shares.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum { FASTEST_GROWTH_BYTES_PER_NS = 2 }; /* of a program that touches new pages */

/* What the machine, and each control group above this process, can spare. Memory that the kernel
 * can reclaim counts as free, and some is left for the program to grow in. */
uint64_t room_shared_bytes(void);

/* The share that is in use, counted in the same way, of the fullest of those groups; or of the
 * machine, if none has a limit. It is negative if we cannot tell.
 * It goes by the control groups of that process, or for 0 by ours. */
double room_fullness(pid_t pid);

/* room_shared_bytes, if this process's own limits (ulimit -v and -d) allow as much. */
uint64_t room_bytes(void);

/* Makes allocations fail once this process has taken the room that there is now, or `most_bytes`.
 * Otherwise the kernel would kill to make more. Returns the smaller of the two. */
uint64_t room_confine(uint64_t most_bytes);

/* If the kernel must kill for memory all the same, it takes this process and its children first. */
void room_volunteer(void);
