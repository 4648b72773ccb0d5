/* The timeline in a recording. Times are in ticks. */
#pragma once

#include <stdbool.h>

#include "preload/format/path.h"

/* Each kind lists which members of the event's unions it uses. */
enum event_kind {
    EVENT_NONE,
    EVENT_HEAP,  /* live_bytes, address, bytes */
    EVENT_MAP,   /* end, address, bytes, mapped_path */
    EVENT_FILE,  /* end, path, data_bytes, fd; bytes, or open_files after an open or a close */
    EVENT_WAIT,  /* end, place, joined_tid, awaited_pid */
    EVENT_LOCK,  /* end, place, holder_tid, ticks_since_release, holder_stack */
    EVENT_CHILD, /* end, child */
    EVENT_EXEC,  /* end, path */
    EVENT_THREAD_CREATE, /* end, birth */
    EVENT_THREAD_START,  /* birth, or 0 */
    EVENT_THREAD_END,    /* thread_name, given_name */
    EVENT_MAPPED_BYTES,  /* bytes */

    /* From libtrace.h. These have no call. */
    EVENT_ZONE,    /* end, site, number, zone_flags */
    EVENT_INSTANT, /* site, number, zone_flags */
    EVENT_COUNTER, /* counter, real */
    /* These have times that the program gave, in nanoseconds, and a generation. */
    EVENT_GIVEN_COUNTER, /* counter, real */
    EVENT_GIVEN_BEGIN,   /* site, track */
    EVENT_GIVEN_END,     /* track */
    EVENT_GIVEN_SLICE,   /* end, site, track */
};

enum zone_flag { ZONE_HAS_INSTANCE = 4, ZONE_HAS_FLOPS = 8 };

enum { ERROR_ABANDONED = 255 }; /* the call was left by longjmp or cancellation */

struct event {
    uint64_t start;
    union {
        uint64_t end;
        int64_t live_bytes; /* the process's */
    };
    union {
        struct {
            union {
                uint64_t address, place;
                uint64_t birth; /* a number that a thread's creation and its start share */
                ref child, site, counter;
                struct {
                    ref path;
                    uint32_t data_bytes; /* captured; they fill the following records */
                };
            };
            union {
                uint64_t bytes, track;
                uint64_t number; /* an instance, or a count of FLOPs */
                int64_t open_files;
                double real;
                int32_t joined_tid;
                struct {
                    int32_t holder_tid;           /* negated if it may be of another process */
                    uint32_t ticks_since_release; /* up to `end` */
                };
                struct { /* of EVENT_FILE and EVENT_WAIT */
                    uint32_t low_half;
                    uint32_t waker; /* if it names a thread, it is no part of the number */
                };
            };
        };
        char thread_name[16];
    };
    ref stack;
    union {
        int32_t fd;
        int32_t awaited_pid; /* negative for any child */
        ref mapped_path, holder_stack, given_name;
        uint32_t zone_flags, generation;
    };
    int32_t tid;
    uint16_t call; /* its number in the header, from 1 */
    uint8_t kind, error;
};

/* The `bytes` or the `open_files` of EVENT_FILE. */
static inline uint64_t event_bytes(const struct event *event)
{
    return waker_tid(event->waker) ? event->low_half : event->bytes;
}

/* How many records after an event hold its captured bytes. */
static inline uint64_t event_data_records(const struct event *event)
{
    return event->kind == EVENT_FILE ? (event->data_bytes + sizeof *event - 1) / sizeof *event : 0;
}

/* 0 for an instant, and for what has times of the program's own. */
static inline uint64_t event_ticks(const struct event *event)
{
    bool lasts = (event->kind >= EVENT_MAP && event->kind <= EVENT_THREAD_CREATE) ||
                 event->kind == EVENT_ZONE;
    return lasts && event->end > event->start ? event->end - event->start : 0;
}

/* Enough for one event with the largest capture. */
enum { CHUNK_EVENTS = 90 };

/* In place of a sequence number, while a chunk or a slow event changes hands. */
#define SEQUENCE_CHANGING UINT64_MAX

struct chunk {
    _Atomic uint64_t sequence; /* from 1 */
    _Atomic uint32_t count;
    ref process;
    uint32_t data_records; /* how many of `count` hold captured bytes */
    ref writer;            /* its slot */
    uint8_t has_slow;
    uint8_t unused[7];
    struct event events[CHUNK_EVENTS];
};

/* When its chunk is reused, a slow event moves to a small ring of its like. There is one for each
 * tier, and each tier starts at ten times the duration of the one before. */
enum { SLOW_NS = 10000000, SLOW_TIERS = 3 };

struct slow_event {
    _Atomic uint64_t sequence;
    ref process;
    struct event event;
};

struct slow_ring {
    _Atomic uint64_t sequence;
    _Atomic ref events; /* an array, once it is needed */
};

/* Of each tier, for a ring of this many chunks. */
static inline uint32_t slow_ring_capacity(uint32_t chunks)
{
    enum { EVENTS_PER_CHUNK = 4, FEWEST = 256, MOST = 1 << 16 };
    return chunks < FEWEST / EVENTS_PER_CHUNK ? FEWEST
           : chunks < MOST / EVENTS_PER_CHUNK ? chunks * EVENTS_PER_CHUNK
                                              : MOST;
}
