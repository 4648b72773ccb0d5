#include "preload/recording/slow_events.h"

static bool keep(struct slow_ring *ring, ref process, const struct event *event)
{
    uint32_t capacity = slow_ring_capacity(recording.ring_capacity);
    struct slow_event *events = recording_get(&ring->events, capacity * sizeof *events);
    if (!events)
        return false;
    uint64_t sequence = ++ring->sequence;
    struct slow_event *kept = &events[(sequence - 1) % capacity];
    uint64_t old = atomic_exchange(&kept->sequence, SEQUENCE_CHANGING);
    if (old == SEQUENCE_CHANGING)
        return false;
    recording.header->lost_events += old != 0;
    kept->process = process;
    kept->event = *event;
    if (event->kind == EVENT_FILE)
        kept->event.data_bytes = 0;
    PUBLISH(&kept->sequence, sequence);
    return true;
}

uint32_t slow_events_rescue(const struct chunk *chunk)
{
    uint32_t count = LOAD(&chunk->count), kept = 0;
    for (uint64_t i = 0; i < count && i < CHUNK_EVENTS; i++) {
        const struct event *event = &chunk->events[i];
        int tier = -1;
        for (uint64_t ticks = event_ticks(event);
             ticks >= recording.slow_ticks && tier + 1 < SLOW_TIERS; ticks /= 10)
            tier++;
        kept += tier >= 0 && keep(&recording.header->slow_rings[tier], chunk->process, event);
        i += event_data_records(event);
    }
    return kept;
}
