/* Adds to the ring of CPU samples, over the oldest if it is full. */
#pragma once

#include "preload/recording/recording.h"

void sample_ring_add(uint64_t time, ref process, int32_t tid, ref stack, uint32_t ns);
