/* How much of its thread's time outside the kernel each CPU sample stands for. Samples come only at
 * the kernel's ticks, which a short thread can miss, and with which work can run in step. */
#pragma once

#include "preload/thread/time_state.h"

/* All of these are for the thread itself. */
void sample_weights_start(struct sample_weights *weights);

/* For a sample that is taken now. */
uint32_t sample_weights_next(struct sample_weights *weights);

/* At the thread's end: the time that its last sample must stand for as well. Without one, a short
 * thread leaves its time to the next that has the same start routine. */
uint32_t sample_weights_end(const struct sample_weights *weights, uintptr_t routine,
                            bool has_sample);
