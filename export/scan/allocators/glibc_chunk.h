/* How glibc's malloc lays out a block. A chunk starts with the size of the one before, if that is
 * free, and then its own size and flags. Its data follows, and runs on over the first word of the
 * next. */
#pragma once

#include <stdint.h>

enum {
    CHUNK_WORD_BYTES = 8,
    CHUNK_HEADER_BYTES = 16, /* and what each chunk is aligned to */
    CHUNK_LEAST_BYTES = 32,
    CHUNK_FOLLOWS_USED = 1,
    CHUNK_IS_MAPPING = 2,
    CHUNK_FLAGS = 7,
};

static inline uint64_t chunk_size(uint64_t size_word)
{
    return size_word & ~(uint64_t)CHUNK_FLAGS;
}

/* The first place for a chunk at or after an address. */
static inline uint64_t chunk_align(uint64_t address)
{
    return (address + CHUNK_HEADER_BYTES - 1) & -(uint64_t)CHUNK_HEADER_BYTES;
}
