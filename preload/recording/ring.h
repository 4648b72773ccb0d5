/* Writes to the timeline's ring. A writer serves one thread at a time. */
#pragma once

#include "preload/recording/recording.h"

enum { PREFETCH_BYTES = 384 };

/* It starts zeroed, but for its last three fields. */
struct ring_writer {
    struct chunk *chunk;
    uint64_t sequence; /* the chunk is ours for as long as it carries this */
    uint32_t room;     /* records left in it */
    ref process, slot;
    _Atomic uint64_t *writing; /* the slot's */
};

bool ring_next_chunk(struct ring_writer *writer);

/* Says that we are writing before it looks, so that nobody takes the chunk until we commit. */
static ALWAYS_INLINE bool ring_hold_chunk(const struct ring_writer *writer)
{
    STORE(writer->writing, writer->sequence);
    SIGNAL_FENCE();
    return LOAD(&writer->chunk->sequence) == writer->sequence;
}

/* Returns room for `records` consecutive records, or NULL if the event is lost. */
static inline struct event *ring_reserve(struct ring_writer *writer, uint32_t records)
{
    if (UNLIKELY(writer->room < records || !ring_hold_chunk(writer)) && !ring_next_chunk(writer))
        return NULL;
    struct event *event = &writer->chunk->events[CHUNK_EVENTS - writer->room];
    __builtin_prefetch((char *)event + PREFETCH_BYTES, 1,
                       0); /* and keep it out of the outer caches */
    return event;
}

/* Call before the commit, for an event that has a duration. */
static inline void ring_note_duration(struct ring_writer *writer, uint64_t start, uint64_t end)
{
    if (UNLIKELY((int64_t)(end - start) >= (int64_t)recording.slow_ticks))
        writer->chunk->has_slow = true;
}

static inline void ring_commit(struct ring_writer *writer, uint32_t records)
{
    INVARIANT(records <= writer->room && writer->room <= CHUNK_EVENTS);
    writer->room -= records;
    PUBLISH(&writer->chunk->count, CHUNK_EVENTS - writer->room);
    PUBLISH(writer->writing, 0);
}

/* Adds an event that is followed by the bytes that it captured. */
void ring_add_with_data(struct ring_writer *writer, const struct event *event, const void *data,
                        size_t bytes);

static inline void ring_add(struct ring_writer *writer, const struct event *event)
{
    struct event *record = ring_reserve(writer, 1);
    if (LIKELY(record)) {
        *record = *event;
        ring_note_duration(writer, event->start, event->end);
        ring_commit(writer, 1);
    }
}

/* Where an event is, for as long as its chunk has this sequence number. A zeroed one is none. */
struct ring_mark {
    struct chunk *chunk;
    uint64_t sequence;
    uint32_t index;
};

/* Of the event that the writer has just added. */
static inline struct ring_mark ring_mark_latest(const struct ring_writer *writer)
{
    return (struct ring_mark){writer->chunk, writer->sequence, CHUNK_EVENTS - writer->room - 1};
}

/* Returns the writer's own event, or NULL if the ring has lost it. */
static inline struct event *ring_marked_event(struct ring_mark mark)
{
    return mark.chunk && mark.index < CHUNK_EVENTS && LOAD(&mark.chunk->sequence) == mark.sequence
               ? &mark.chunk->events[mark.index]
               : NULL;
}
