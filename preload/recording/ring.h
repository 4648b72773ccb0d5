/* Writes to the timeline's ring. A writer serves one thread at a time, and starts zeroed. */
#pragma once

#include "preload/recording/recording.h"

enum { PREFETCH_BYTES = 384 };

struct ring_writer {
    struct chunk *chunk;
    uint64_t sequence; /* the chunk is ours for as long as it carries this */
    uint32_t room;     /* records left in it */
    ref process;
};

bool ring_next_chunk(struct ring_writer *writer);

/* Returns room for `records` consecutive records, or NULL if the event is lost. */
static inline struct event *ring_reserve(struct ring_writer *writer, uint32_t records)
{
    if (UNLIKELY(writer->room < records || LOAD(&writer->chunk->sequence) != writer->sequence) &&
        !ring_next_chunk(writer))
        return NULL;
    struct event *event = &writer->chunk->events[CHUNK_EVENTS - writer->room];
    __builtin_prefetch((char *)event + PREFETCH_BYTES, 1,
                       0); /* and keep it out of the outer caches */
    return event;
}

static inline void ring_commit(struct ring_writer *writer, uint32_t records)
{
    writer->room -= records;
    PUBLISH(&writer->chunk->count, CHUNK_EVENTS - writer->room);
}

/* Adds an event that is followed by the bytes that it captured. */
void ring_add_with_data(struct ring_writer *writer, const struct event *event, const void *data,
                        size_t bytes);

static inline void ring_add(struct ring_writer *writer, const struct event *event)
{
    struct event *record = ring_reserve(writer, 1);
    if (LIKELY(record)) {
        *record = *event;
        ring_commit(writer, 1);
    }
}
