#include "preload/recording/ring.h"

#include <string.h>

#include "preload/recording/slow_events.h"

enum {
    ATTEMPTS = 8,
    LOOKS = 256, /* a running writer's word may take a moment to reach us: it uses no fence */
};

/* A writer may have stalled in the middle of an event for as long as the ring has taken to lap. */
static bool is_being_written(const struct chunk *chunk, uint64_t sequence)
{
    if (LOAD(&chunk->count) == CHUNK_EVENTS)
        return false;
    const struct slot *slot = recording_find(chunk->writer, sizeof *slot);
    const struct recorded_process *process = recording_find(chunk->process, sizeof *process);
    if (!slot || !process || process->gone || process->ending == RECORDED_EXIT)
        return false;
    for (int look = 0; look < LOOKS; look++)
        if (slot->writing == sequence)
            return true;
    return false;
}

static void evict(const struct chunk *chunk)
{
    recording_note_written(sizeof *chunk);
    uint32_t count = LOAD(&chunk->count), rest = chunk->data_records;
    if (chunk->has_slow)
        rest += slow_events_rescue(chunk);
    recording.header->lost_events += count > rest ? count - rest : 0;
}

static bool take_over(struct ring_writer *writer, struct chunk *chunk, uint64_t sequence)
{
    uint64_t old = atomic_exchange(&chunk->sequence, SEQUENCE_CHANGING);
    if (old == SEQUENCE_CHANGING)
        return false;
    if (old && is_being_written(chunk, old)) {
        chunk->sequence = old;
        return false;
    }
    if (old)
        evict(chunk);
    STORE(&chunk->count, 0);
    chunk->data_records = 0;
    chunk->has_slow = false;
    chunk->process = writer->process;
    chunk->writer = writer->slot;
    STORE(writer->writing, sequence);
    PUBLISH(&chunk->sequence, sequence);
    writer->chunk = chunk;
    writer->sequence = sequence;
    SIGNAL_FENCE();
    writer->room = CHUNK_EVENTS;
    return true;
}

NOINLINE bool ring_next_chunk(struct ring_writer *writer)
{
    struct recording_header *header = recording.header;
    _Atomic ref *directory = recording_find(header->ring, recording.ring_capacity * sizeof(ref));
    writer->room = 0;
    STORE(writer->writing, 0);
    for (int attempt = 0; directory && attempt < ATTEMPTS; attempt++) {
        uint32_t chunks = header->ring_chunks;
        if (!chunks || chunks > recording.ring_capacity)
            break;
        uint64_t sequence = ++header->ring_sequence;
        uint32_t index = (sequence - 1) % chunks;
        /* Chunks are allocated on the first lap, so a short run touches little of the file. */
        if (sequence <= chunks) /* a write before the first read spares a page fault */
            atomic_fetch_or(&directory[index], 0);
        struct chunk *chunk = recording_get(&directory[index], sizeof *chunk);
        if (chunk && take_over(writer, chunk, sequence))
            return true;
        /* No room for more chunks: the ring goes on with those that it has. */
        if (index && !directory[index])
            atomic_compare_exchange_strong(&header->ring_chunks, &chunks, index);
    }
    header->lost_events++;
    return false;
}

void ring_add_with_data(struct ring_writer *writer, const struct event *event, const void *data,
                        size_t bytes)
{
    uint32_t data_records = (bytes + sizeof *event - 1) / sizeof *event;
    struct event *record = ring_reserve(writer, 1 + data_records);
    if (!record)
        return;
    *record = *event;
    record->data_bytes = bytes;
    memcpy(record + 1, data, bytes);
    writer->chunk->data_records += data_records;
    ring_note_duration(writer, event->start, event->end);
    ring_commit(writer, 1 + data_records);
}
