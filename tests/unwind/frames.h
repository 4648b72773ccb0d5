/* Functions with every kind of frame. Each calls `next` from inside its frame. */
#pragma once

#include <stddef.h>

typedef void frame_function(void (*next)(void));

extern frame_function *const frame_functions[];
extern const size_t frame_function_count;

/* Aligns its stack the way GCC does with DRAP. */
frame_function frame_realigned;
/* Finds its CFA through a register that is neither the stack pointer nor the frame pointer. */
frame_function frame_by_other_register;
/* It can be copied elsewhere. */
frame_function frame_with_only_a_frame_pointer;
frame_function frame_small, frame_huge, frame_variable, frame_without_unwind_information;
