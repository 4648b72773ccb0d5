/* On a tmpfs, a recording's pages count against the program's memory limit and cannot be reclaimed.
 * Its ring is then kept to a small share of the room: by the watcher, or by a root that has none.
 */
#pragma once

#include <linux/magic.h>

#include "preload/format/layout.h"

/* By the type that statfs gives. */
static inline bool file_system_is_in_memory(long type)
{
    return type == TMPFS_MAGIC || type == RAMFS_MAGIC;
}

/* Chunks are made on the ring's first lap, so until its end the ring can be shortened without a
 * loss. */
static inline bool ring_may_grow(const struct recording_header *header)
{
    return header->ring_sequence < header->ring_chunks;
}

static inline void ring_fit_to_room(struct recording_header *header, uint64_t room_bytes)
{
    enum { RING_FRACTION = 16, CHUNKS_UNDER_WAY = 64 };
    uint32_t chunks = header->ring_chunks;
    uint64_t made = header->ring_sequence;
    uint64_t fitting = (room_bytes / sizeof(struct chunk) + made) / RING_FRACTION;
    fitting = fitting > made + CHUNKS_UNDER_WAY ? fitting : made + CHUNKS_UNDER_WAY;
    if (fitting < chunks && atomic_compare_exchange_strong(&header->ring_chunks, &chunks, fitting))
        header->trouble |= TROUBLE_RING_IN_MEMORY;
}
