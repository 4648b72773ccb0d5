/* The slow events that have outlasted their chunks, and the ring's chunks, oldest first. */
#include "export/convert/base/reader.h"

struct listed_chunk {
    uint64_t sequence;
    const struct chunk *chunk;
};

static int compare_chunks(const void *left, const void *right)
{
    return COMPARE(((const struct listed_chunk *)left)->sequence,
                   ((const struct listed_chunk *)right)->sequence);
}

static bool is_kept(const struct reader *reader, const struct event *event)
{
    if (event->kind >= EVENT_GIVEN_COUNTER)
        return event->generation == reader->generation;
    return event->start >= reader->discarded_before ||
           (event->kind != EVENT_HEAP && event->end >= reader->discarded_before);
}

static void read_if_kept(struct reader *reader, process_id process, const struct event *event,
                         const void *data)
{
    if (!is_kept(reader, event))
        return;
    if (event->kind >= EVENT_ZONE)
        read_user_event(reader, process, event, false);
    else
        read_event(reader, process, event, false, data);
}

static bool is_settled(uint64_t sequence)
{
    return sequence && sequence != SEQUENCE_CHANGING;
}

static void read_slow_ring(struct reader *reader, const struct slow_ring *ring)
{
    uint32_t capacity = slow_ring_capacity(reader->header->ring_capacity);
    const struct slow_event *events =
        reader_record_once(reader, ring->events, capacity * sizeof *events);
    for (uint32_t i = 0; events && i < capacity; i++) {
        uint64_t sequence = events[i].sequence;
        process_id process = map_get(&reader->processes, events[i].process);
        struct event event = events[i].event;
        atomic_thread_fence(memory_order_acquire);
        if (is_settled(sequence) && sequence == events[i].sequence &&
            reader->lives.items[process].record)
            read_if_kept(reader, process, &event, NULL);
    }
}

/* Reads a copy, and only if no thread took the chunk over while it was made. */
static void read_chunk(struct reader *reader, const struct chunk *chunk)
{
    struct event events[CHUNK_EVENTS];
    uint64_t sequence = chunk->sequence;
    uint32_t count = chunk->count;
    process_id process = map_get(&reader->processes, chunk->process);
    reader->damaged |= count > CHUNK_EVENTS;
    count = count < CHUNK_EVENTS ? count : CHUNK_EVENTS;
    memcpy(events, chunk->events, count * sizeof *events);
    atomic_thread_fence(memory_order_acquire);
    if (!is_settled(sequence) || sequence != chunk->sequence ||
        !reader->lives.items[process].record) {
        reader->model->run.lost_events += count;
        return;
    }
    if (count && !reader->oldest_event_ns)
        reader->oldest_event_ns = reader_time(reader, events[0].start);
    for (uint32_t i = 0; i < count; i++) {
        const struct event *event = &events[i];
        uint64_t data_records = event_data_records(event);
        if (data_records >= count - i) {
            reader->damaged = true;
            return;
        }
        read_if_kept(reader, process, event, data_records ? event + 1 : NULL);
        i += data_records;
    }
}

void read_ring(struct reader *reader)
{
    /* These first, so that none which moves while we read is seen twice. */
    for (int tier = 0; tier < SLOW_TIERS && reader->timeline_share > 0; tier++)
        read_slow_ring(reader, &reader->header->slow_rings[tier]);
    uint32_t capacity = reader->header->ring_capacity;
    const ref *directory = reader_record(reader, reader->header->ring, capacity * sizeof(ref));
    uint64_t laps = reader->header->ring_sequence;
    VEC(struct listed_chunk) chunks = {0};
    for (uint32_t i = 0; directory && i < capacity && i < laps; i++) {
        const struct chunk *chunk = reader_record_once(reader, directory[i], sizeof *chunk);
        if (chunk)
            VEC_PUSH(&chunks, (struct listed_chunk){chunk->sequence, chunk});
    }
    VEC_SORT(&chunks, compare_chunks);
    size_t skipped = chunks.count - (size_t)((double)chunks.count * reader->timeline_share);
    reader->is_timeline_cut |= skipped > 0;
    for (size_t i = 0; i < chunks.count; i++) {
        const struct chunk *chunk = chunks.items[i].chunk;
        if (i < skipped)
            reader->model->run.lost_events +=
                least(chunk->count - chunk->data_records, CHUNK_EVENTS);
        else
            read_chunk(reader, chunk);
    }
    VEC_FREE(&chunks);
}
