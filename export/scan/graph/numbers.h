/* Without PIE the heap lies below 4 GB, where plain numbers fall inside blocks. They show by their
 * neighbours: those are spread so that chance explains the few that point at something. */
#pragma once

#include "export/scan/memory/window.h"

/* A zeroed one has judged nothing. */
struct numbers {
    struct range judged;
    struct range spread; /* of the numbers there; empty if there are none */
};

static inline bool numbers_may_be(uint64_t word)
{
    return word <= UINT32_MAX;
}

/* Frames are full of old pointers whose lower half a small int has overwritten. They all lead to
 * the same few places, and would keep whatever block lies there. */
static inline bool numbers_may_cover_pointer(uint64_t word)
{
    return (int32_t)word == (int16_t)word;
}

/* Whether the small word at an address in the window stands among numbers. Its neighbours are those
 * in its `block`, or in its page if the block is smaller than that or is none. A small block is a
 * record, whose aligned words always count as pointers. */
bool numbers_surround(struct numbers *numbers, const struct window *window, uint64_t address,
                      struct range block);

/* Among numbers, only these offsets count: a block's start, and the end of a header there. */
static inline bool numbers_allow_offset(uint64_t offset)
{
    return offset <= 16 || (offset <= 64 && offset % 16 == 0);
}
