/* OpenMP's runtimes wait by spinning and with system calls of their own, which no hook sees. Their
 * functions cannot be hooked safely either: a process may hold several runtimes, each private to
 * some modules, and libraries look for those names to learn whether there is one. */
#pragma once

#include <stdint.h>

/* Call for each new thread. One that starts in such a runtime means that a team is at work. */
void openmp_note_thread(uintptr_t routine);
