/* Small arithmetic on counts and times. */
#pragma once

#include <stdint.h>

static inline void raise_to(uint64_t *value, uint64_t other)
{
    *value = other > *value ? other : *value;
}

static inline void lower_to(uint64_t *value, uint64_t other)
{
    *value = other < *value ? other : *value;
}

/* 0 if the end comes first, as it may in a damaged trace. */
static inline uint64_t time_between(uint64_t start_ns, uint64_t end_ns)
{
    return end_ns > start_ns ? end_ns - start_ns : 0;
}
