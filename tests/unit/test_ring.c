/* The timeline's ring: each event is either there, whole and in order, or counted as lost. */
#include <string.h>

#include "preload/recording/ring.h"
#include "tests/check_main.h"
#include "tests/recorder/random.h"
#include "tests/recorder/support.h"

enum { WRITERS = RACING_THREADS, EVENTS = 20000, SLOW_TICKS = 1000 };

static struct ring_writer writers[WRITERS];
static uint64_t written[WRITERS];

static void start_writers(size_t chunks)
{
    start_recording(chunks);
    recording.slow_ticks = SLOW_TICKS;
    for (struct ring_writer *writer = writers; writer < writers + WRITERS; writer++) {
        struct slot *slot = recording_allocate(sizeof *slot, &writer->slot);
        ck_assert(slot && recording_allocate(sizeof(struct recorded_process), &writer->process));
        writer->writing = &slot->writing;
    }
}

/* An event carries its writer and its number, which its captured bytes repeat. */
static void add(int writer, size_t data_bytes)
{
    struct event event = {.kind = EVENT_FILE, .tid = writer, .bytes = ++written[writer]};
    uint8_t data[MAX_CAPTURE_BYTES];
    memset(data, (uint8_t)event.bytes, data_bytes);
    if (data_bytes)
        ring_add_with_data(&writers[writer], &event, data, data_bytes);
    else
        ring_add(&writers[writer], &event);
}

/* Returns how many events the chunk holds. `latest` has each writer's last number so far. */
static uint64_t check_chunk(const struct chunk *chunk, uint64_t *latest)
{
    uint64_t events = 0;
    const struct event *event = chunk->events, *end = event + chunk->count;
    for (; event < end; events++) {
        int writer = event->tid;
        if (chunk->process != writers[writer].process ||
            (latest[writer] && event->bytes != latest[writer] + 1))
            ck_abort_msg("event %lu of writer %d is out of place", event->bytes, writer);
        latest[writer] = event->bytes;
        for (uint32_t i = 0; i < event->data_bytes; i++)
            if (((const uint8_t *)(event + 1))[i] != (uint8_t)event->bytes)
                ck_abort_msg("captured byte %u is wrong", i);
        event += 1 + (event->data_bytes + sizeof *event - 1) / sizeof *event;
    }
    ck_assert_ptr_eq(event, end);
    return events;
}

/* Returns how many events are left. */
static uint64_t check_ring(void)
{
    const struct recording_header *header = recording.header;
    const ref *directory = recording_at(header->ring);
    uint64_t kept = 0, total = 0, latest[WRITERS] = {0}, last = header->ring_sequence;
    for (uint64_t sequence = 1; sequence <= last; sequence++)
        for (uint32_t i = 0; i < header->ring_chunks && directory[i]; i++) {
            const struct chunk *chunk = recording_at(directory[i]);
            kept += chunk->sequence == sequence ? check_chunk(chunk, latest) : 0;
        }
    for (int i = 0; i < WRITERS; i++) {
        total += written[i];
        ck_assert(!latest[i] || latest[i] == written[i]);
    }
    ck_assert_uint_eq(kept + header->lost_events, total);
    return kept;
}

START_TEST(writers_at_any_pace_lose_only_their_oldest_events)
{
    uint64_t random = _i;
    start_writers(1 + 5 * _i);
    for (int i = 0; i < EVENTS; i++) {
        int writer = (int)random_below(&random, 1 + random_below(&random, WRITERS));
        add(writer, random_below(&random, 20) ? 0 : random_below(&random, MAX_CAPTURE_BYTES + 1));
    }
    ck_assert_uint_gt(check_ring(), 0);
    ck_assert_uint_gt(recording.header->lost_events, 0);
}
END_TEST

static void add_many(int writer)
{
    for (int i = 0; i < EVENTS; i++)
        add(writer, 0);
}

START_TEST(racing_writers_lose_nothing_while_there_is_room)
{
    start_writers(WRITERS * (EVENTS / CHUNK_EVENTS + 1));
    race(add_many);
    ck_assert_uint_eq(check_ring(), WRITERS * EVENTS);
}
END_TEST

START_TEST(on_a_full_disk_the_ring_goes_on_with_the_chunks_it_has)
{
    start_writers(100);
    leave_room_for(_i * sizeof(struct chunk) + LINE_BYTES);
    for (int i = 0; i < 50 * CHUNK_EVENTS; i++)
        add(0, 0);
    ck_assert_uint_eq(check_ring(), _i * CHUNK_EVENTS);
}
END_TEST

static void lap(int writer)
{
    for (uint32_t i = 0; i < 3 * recording.ring_capacity * CHUNK_EVENTS; i++)
        add(writer, 0);
}

START_TEST(a_writer_that_stalls_while_the_ring_laps_overwrites_nothing)
{
    start_writers(4);
    add(0, 0);
    struct event *record = ring_reserve(&writers[0], 1);
    lap(1);
    *record = (struct event){.kind = EVENT_FILE, .bytes = ++written[0]};
    ring_commit(&writers[0], 1);
    ck_assert_uint_eq(writers[0].chunk->sequence, writers[0].sequence);
    check_ring();
    lap(1);
    ck_assert_uint_ne(writers[0].chunk->sequence, writers[0].sequence);
    check_ring();
}
END_TEST

START_TEST(a_writer_that_was_killed_gives_up_its_chunk)
{
    start_writers(1);
    ck_assert(ring_reserve(&writers[0], 1));
    ((struct recorded_process *)recording_at(writers[0].process))->gone = 1;
    lap(1);
    ck_assert_uint_eq(check_ring(), CHUNK_EVENTS);
}
END_TEST

static uint32_t count_slow(int tier, uint64_t ticks)
{
    const struct slow_event *events = recording_at(recording.header->slow_rings[tier].events);
    uint32_t count = 0;
    for (uint32_t i = 0; i < slow_ring_capacity(recording.ring_capacity); i++)
        count += events[i].sequence && event_ticks(&events[i].event) == ticks;
    return count;
}

START_TEST(an_event_is_pushed_out_only_by_others_as_slow)
{
    enum { FLOOD = 2000 };
    start_writers(2);
    ring_add(&writers[0], &(struct event){.kind = EVENT_WAIT, .end = 5000 * SLOW_TICKS});
    ring_add(&writers[0], &(struct event){.kind = EVENT_HEAP, .live_bytes = 5000 * SLOW_TICKS});
    for (int i = 0; i < FLOOD; i++)
        ring_add(&writers[0], &(struct event){.kind = EVENT_WAIT, .end = SLOW_TICKS});
    lap(0);
    uint32_t capacity = slow_ring_capacity(recording.ring_capacity);
    ck_assert_uint_eq(count_slow(SLOW_TIERS - 1, 5000 * SLOW_TICKS), 1);
    ck_assert_uint_eq(count_slow(0, SLOW_TICKS), capacity);
    written[0] += 2 + FLOOD - 1 - capacity; /* all that are not in the slow rings */
    uint64_t in_ring = CHUNK_EVENTS + writers[0].chunk->count;
    ck_assert_uint_eq(recording.header->lost_events + in_ring, written[0]);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("ring");
    tcase_add_loop_test(tests, writers_at_any_pace_lose_only_their_oldest_events, 0, 8);
    tcase_add_test(tests, racing_writers_lose_nothing_while_there_is_room);
    tcase_add_loop_test(tests, on_a_full_disk_the_ring_goes_on_with_the_chunks_it_has, 0, 4);
    tcase_add_test(tests, a_writer_that_stalls_while_the_ring_laps_overwrites_nothing);
    tcase_add_test(tests, a_writer_that_was_killed_gives_up_its_chunk);
    tcase_add_test(tests, an_event_is_pushed_out_only_by_others_as_slow);
    return run_tests("ring", tests);
}
