/* What the tests of the recording's tables share. Check runs each test in a process of its own. */
#pragma once

#include <stddef.h>

enum { RACING_THREADS = 4 };

/* Gives this process a new recording, whose file has no name. */
void start_recording(size_t ring_chunks);

/* From now on the recording cannot grow by more than this. */
void leave_room_for(size_t bytes);

/* Runs `body` on all the threads at once, each with its number. */
void race(void (*body)(int number));
