/* Keeps recording, harmlessly, in a program that takes rights away from itself. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Asks now what we may not be able to ask later: the paths of the program and its descriptors. */
void sandbox_look_around(void);

/* Around the call that installs a seccomp filter; `program` is its unchecked argument. The
 * first gives the second its number. */
int sandbox_before_filter(const void *program, bool for_all_threads);
void sandbox_after_filter(int number, bool installed);

/* Before a call that makes reading the clock fatal: recording ends for this thread and new ones. */
void sandbox_stop(void);

/* Before root becomes another user: gives that user the recording, so that later programs
 * can join. */
void sandbox_hand_over(uid_t user);
