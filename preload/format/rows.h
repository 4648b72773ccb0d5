/* The rows of totals in a recording. Readers add up all the rows that have one key. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "preload/format/private_tables.h"

/* Only append. */
enum row_kind {
    ROW_HEAP,
    ROW_HEAP_REST,
    ROW_CALL,
    ROW_ZONE,
    ROW_MAPPINGS,
    ROW_OLD_DESCRIPTORS,
    ROW_CALL_REST,
    ROW_CPU,
    ROW_LOOP,
    ROW_DESCRIPTORS,
    ROW_OPEN_FILE,
    ROW_SPIN,
    ROW_ENDED_THREADS,
    ROW_JOINABLE,
    ROW_RECENT_HEAP,
    ROW_KINDS,
};

/* Who adds to a row, and whose list it is on. */
enum row_sharing {
    ROW_OF_THREAD,  /* its `owner`, a slot, alone: so it needs no atomics */
    ROW_OF_PROCESS, /* any thread */
    ROW_OF_TREE,    /* any process of the same program and rank as its `owner` */
};

/* How every row starts. */
struct row {
    ref next;
    ref stack; /* or a zone's site */
    ref owner;
    uint16_t generation; /* these two are its scope */
    uint8_t tag;
    uint8_t kind : 6, sharing : 2;
};

/* ---- The heap ---- */

enum { SIZE_CLASSES = 32, FRESH_UNIT_BYTES = 64 << 10 };
enum { HISTORY_POINTS = 16, RECENT_SCALES = 16, RECENT_POINTS = 2 * RECENT_SCALES };

struct heap_counts {
    uint64_t allocated_bytes, allocations, freed_bytes, frees; /* blocks count COUNT_UNIT each */
};

/* When a row was last touched. */
union heap_stamp {
    struct {
        uint32_t epoch;  /* how many peaks there had been */
        uint32_t period; /* see history.h */
    };
    uint64_t both;
};

/* A row of the tree has no peak and no history. What a process adds to such rows it also adds to a
 * ROW_HEAP_REST of its own, which keeps the process's peak and live bytes whole. */
struct heap_row {
    struct row head;
    union heap_stamp stamp;
    uint64_t temporary;
    struct heap_counts now;
    struct heap_counts at_peak; /* if `stamp.epoch` is the process's; else `now` is */
    float history[HISTORY_POINTS];
    uint16_t call; /* the allocator; 0 in a row that only frees have reached */
    uint8_t sampled;
    _Atomic uint32_t fresh_units; /* of its blocks that the allocator mapped anew */
};

/* The recent points of a heap row, up to its stamp. A row has none while they are all 0. */
struct recent_heap_row {
    struct row head; /* its `stack` is the heap row */
    float points[RECENT_POINTS];
};

/* The live bytes that one process allocated under one tag. */
struct tag_level {
    ref next;
    union scope scope;
    _Atomic int64_t bytes;
    int64_t peak_bytes;
    uint64_t peak_time;
    uint32_t epoch;
};

/* A row with a tag also follows that tag's peak, as every row follows the process's. */
struct tagged_heap_row {
    struct heap_row row;
    ref level;
    uint32_t epoch;
    struct heap_counts at_peak;
};

/* ---- Calls ---- */

enum object_kind { OBJECT_NONE, OBJECT_NAME, OBJECT_PLACE };

/* What a process adds to rows of the tree it also adds to a ROW_CALL_REST of its own, which has no
 * stack and no object. What such a call makes is held by a row of its own that counts no calls. */
struct call_row {
    struct row head;
    uint64_t count, errors, bytes, ticks, max_ticks, last, first;
    union {
        uint64_t object;
        struct { /* with OBJECT_NAME */
            ref name;
            uint8_t file_kind;
        };
    };
    ref holder_stack, holder_context;
    uint16_t call;
    uint8_t action, object_kind;
    _Atomic ref holding; /* once it has made a descriptor or a mapping */
    union {
        struct {
            _Atomic int64_t live; /* any thread may close or unmap */
            uint64_t live_peak;   /* by how much its calls have raised the peak of `holding` */
        };
        /* Of waits: the sleeps that were not for a thread, a child or a pipe. */
        _Atomic uint64_t idle_waits;
        struct {                         /* of reads and writes, which hold nothing */
            _Atomic uint64_t end_offset; /* of the latest that was given an offset, or sought one */
            uint64_t scattered;          /* those that were not near the one before */
        };
    };
    union {
        uint64_t threads;      /* if it is shared, a bit for each; some share one */
        uint64_t preempted_ns; /* if not, how long its calls that did not sleep were off the core */
    };
    uint64_t off_ns; /* of the calls that are known to have slept; see times.h */
};

/* All the mapped bytes, or all the descriptors, that one stack of a process has made. */
struct holding_row {
    struct row head;
    _Atomic int64_t live, peak;
};

struct descriptors_row {
    struct holding_row holding;
    _Atomic uint64_t openings; /* how many the stack has made, closed or not */
};

/* One descriptor number of a process. It serves each descriptor that has the number in turn, and
 * takes its stack and scope from the call that made that one. */
struct open_file_row {
    struct row head;
    _Atomic uint64_t opened; /* 0 while the number is free */
    _Atomic uint64_t last_used;
    uint64_t earlier_openings; /* by its stack */
    int64_t open_files;        /* in the process, with this one */
    ref opener;                /* the row of calls that holds it */
    int32_t fd;
    _Atomic bool is_watched; /* it is in an epoll set, and no call has found its other end gone */
    _Atomic bool was_polled; /* by poll or select, of which `last_used` hears once in SLOW_NS */
};

enum { OPENING_POINTS = 16 };

/* Revision 0 had no ROW_OPEN_FILE. In its place, this has how many descriptors the process had open
 * after some evenly spread calls of the stack, and after the latest. */
struct old_descriptors_row {
    struct descriptors_row row;
    struct opening {
        uint64_t time;
        int64_t open_files;
    } latest, points[OPENING_POINTS];
};

/* ---- CPU samples and event loops ---- */

struct cpu_row {
    struct row head;
    uint64_t samples, ns;
};

/* Its stack is the poll's. A long turn is one that computed or slept for STALL_NS. */
struct loop_row {
    struct row head;
    uint64_t short_turns, short_ticks, long_turns;
    uint64_t entries; /* how often a thread came to it from elsewhere */
    uint16_t call;
};

/* A stretch of a thread's life, at least half of which went to calls that achieved nothing. */
struct spin {
    uint64_t start, end;
    uint64_t calls, ticks, running_ns; /* of that part alone */
    uint64_t prompted_calls; /* those that came with news to act on: an event, or a refusal */
    uint16_t call;
    uint8_t error;
};

/* The one that ran for longest, of those at its stack. */
struct spin_row {
    struct row head;
    struct spin spin;
};

/* ---- Threads to be joined ---- */

/* All that a stack has started, reaped or not. */
struct ended_threads_row {
    struct row head;
    _Atomic uint64_t count;
};

/* One pthread_t of a process, for each thread that has it in turn. Its stack started the latest. */
struct joinable_row {
    struct row head;
    /* Threads that have ended, less joins and detaches. Those may come in either order. */
    _Atomic int64_t unreaped;
    uint64_t ended, stack_bytes;
};

/* ---- Zones ---- */

struct zone_row {
    struct row head;
    uint64_t count, ticks, self_ticks, max_ticks, flops;
};

/* A heap row is larger if it has a tag. */
static inline size_t row_bytes(enum row_kind kind, uint8_t tag)
{
    static const size_t sizes[ROW_KINDS] = {
        [ROW_HEAP] = sizeof(struct heap_row),
        [ROW_HEAP_REST] = sizeof(struct heap_row),
        [ROW_CALL] = sizeof(struct call_row),
        [ROW_CALL_REST] = sizeof(struct call_row),
        [ROW_ZONE] = sizeof(struct zone_row),
        [ROW_MAPPINGS] = sizeof(struct holding_row),
        [ROW_OLD_DESCRIPTORS] = sizeof(struct old_descriptors_row),
        [ROW_DESCRIPTORS] = sizeof(struct descriptors_row),
        [ROW_OPEN_FILE] = sizeof(struct open_file_row),
        [ROW_CPU] = sizeof(struct cpu_row),
        [ROW_LOOP] = sizeof(struct loop_row),
        [ROW_SPIN] = sizeof(struct spin_row),
        [ROW_ENDED_THREADS] = sizeof(struct ended_threads_row),
        [ROW_RECENT_HEAP] = sizeof(struct recent_heap_row),
        [ROW_JOINABLE] = sizeof(struct joinable_row),
    };
    return tag && kind <= ROW_HEAP_REST ? sizeof(struct tagged_heap_row) : sizes[kind];
}
