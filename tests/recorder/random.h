/* Repeatable random numbers. */
#pragma once

#include <stdint.h>

/* Any value is a good seed. */
static inline uint32_t random_below(uint64_t *state, uint64_t limit)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((*state >> 32) * limit >> 32);
}
