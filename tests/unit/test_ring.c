/* The timeline's ring: each event is either there, whole and in order, or counted as lost. */
#include <string.h>

#include "preload/recording/ring.h"
#include "tests/check_main.h"
#include "tests/recorder/random.h"
#include "tests/recorder/support.h"

enum { WRITERS = RACING_THREADS, EVENTS = 20000 };

static struct ring_writer writers[WRITERS];
static uint64_t written[WRITERS];

static void start_writers(size_t chunks)
{
    start_recording(chunks);
    for (int i = 0; i < WRITERS; i++)
        ck_assert(recording_allocate(sizeof(struct recorded_process), &writers[i].process));
}

/* An event carries its writer and its number, which its captured bytes repeat. */
static void add(int writer, size_t data_bytes)
{
    struct event event = {.tid = writer, .value = ++written[writer]};
    uint8_t data[MAX_CAPTURE_BYTES];
    memset(data, (uint8_t)event.value, data_bytes);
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
            (latest[writer] && event->value != latest[writer] + 1))
            ck_abort_msg("event %lu of writer %d is out of place", event->value, writer);
        latest[writer] = event->value;
        for (uint32_t i = 0; i < event->data_bytes; i++)
            if (((const uint8_t *)(event + 1))[i] != (uint8_t)event->value)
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

int main(void)
{
    TCase *tests = tcase_create("ring");
    tcase_add_loop_test(tests, writers_at_any_pace_lose_only_their_oldest_events, 0, 8);
    tcase_add_test(tests, racing_writers_lose_nothing_while_there_is_room);
    tcase_add_loop_test(tests, on_a_full_disk_the_ring_goes_on_with_the_chunks_it_has, 0, 4);
    return run_tests("ring", tests);
}
