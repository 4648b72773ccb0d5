/* Keeps slow events when the ring reuses their chunk. */
#pragma once

#include "preload/recording/recording.h"

/* The caller has the chunk to itself. Returns how many of its events were kept. */
uint32_t slow_events_rescue(const struct chunk *chunk);
