/* How much more memory this process can take without harm to the program, whose limits it shares.
 */
#pragma once

#include <stdint.h>

/* What the machine, and each control group above this process, can spare. Memory that the kernel
 * can reclaim counts as free, and some is left for the program to grow in. */
uint64_t room_shared_bytes(void);

/* The same, if this process's own limits (ulimit -v and -d) allow as much. */
uint64_t room_bytes(void);

/* Makes allocations fail once this process has taken the room that there is now. Otherwise the
 * kernel would kill to make more. Returns that room. */
uint64_t room_confine(void);

/* If the kernel must kill for memory all the same, it takes this process and its children first. */
void room_volunteer(void);
