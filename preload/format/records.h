/* The records of a recording, which layout.h describes. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* A record's offset in the file, in units of REF_BYTES. 0 is none. */
typedef uint32_t ref;

enum {
    REF_BYTES = 16,
    LINE_BYTES = 64,
    SEGMENT_BYTES = 16 << 20, /* processes map the file in these steps; no record crosses one */
    REF_OTHER = 1,            /* in place of a name or stack for which there was no room */

    /* The limits, which docs/guarantees.md states. */
    MAX_NAMES = 1 << 20,
    MAX_OBJECT_ROWS = 1 << 20,
    MAX_CALL_NAMES = 512,
    MAX_FILTERS = 64,
    MAX_HELD_LOCKS = 16,
    MAX_PENDING_CALLS = 4,
    MAX_OPEN_ZONES = 256,
    MAX_TAGS = 256,
    EXACT_SMALL_ALLOCATIONS = 20000,
};
#define MAX_TABLE_BYTES ((uint64_t)2 << 30)
#define MAX_RECORDING_BYTES ((uint64_t)16 << 30)

/* ---- Names and code ---- */

struct recorded_name {
    _Atomic ref next; /* in its bucket */
    uint32_t hash, length;
    char text[]; /* terminated */
};

struct recorded_module {
    ref path, build_id; /* names; the id is in hex */
};

enum { MAX_MODULES = 1 << 14, PLACE_MODULE_SHIFT = 48 };

/* A place is an address that means the same in every process: a module's number, from 1, above an
 * address in its file. With module 0 it is a run-time address. Stacks are made of places. */
static inline uint64_t place_make(uint32_t module, uint64_t offset)
{
    return (uint64_t)module << PLACE_MODULE_SHIFT | (offset & ((1ull << PLACE_MODULE_SHIFT) - 1));
}

static inline uint32_t place_module(uint64_t place)
{
    return (uint32_t)(place >> PLACE_MODULE_SHIFT);
}

static inline uint64_t place_offset(uint64_t place)
{
    return place_make(0, place);
}

/* Hooks register their names, so adding a hook does not change the format. */
struct recorded_call {
    char name[30];
    uint8_t category, action;
};

/* The source of a zone, an instant or a counter. It is stored as the text of a name. */
struct recorded_site {
    ref name, category, function, file;
    int32_t line;
};

/* ---- Captures ---- */

/* What is being recorded now, and what a row of totals belongs to. */
union scope {
    struct {
        uint16_t generation; /* how often everything has been discarded */
        uint8_t tag;         /* of the latest capture, as its place in the header; 0 for none */
        uint8_t paused;
    };
    uint32_t all;
};

/* Recording was started or stopped. A capture lasts from a start to the next switch. */
struct recorded_switch {
    ref next, name;
    uint64_t time;
    uint32_t paused;
};

/* ---- The timeline ---- */

/* How to read an event's `object`, `value` and `extra`. Times are in ticks. */
enum event_kind {
    EVENT_NONE,
    EVENT_HEAP,  /* address, bytes; an instant whose `end` is the process's live bytes */
    EVENT_MAP,   /* address, bytes, path */
    EVENT_FILE,  /* path; bytes moved, or the number of open files after an open or close;
                    descriptor. Captured bytes fill the following records. */
    EVENT_WAIT,  /* place, the tid being joined */
    EVENT_LOCK,  /* place; the holder's tid, with the ticks from its release to `end` in the upper
                    half; the holder's stack */
    EVENT_CHILD, /* the child's record */
    EVENT_EXEC,  /* path */
    EVENT_THREAD_CREATE, /* a number that the new thread's start repeats */
    EVENT_THREAD_START,  /* that number, or 0 */
    EVENT_THREAD_END,    /* its name, across `object` and `value`; the name that it gave itself */
    EVENT_MAPPED_BYTES,  /* nothing, the counter's value */

    /* From libtrace.h. These have no call. */
    EVENT_ZONE,    /* site, instance or FLOP count, zone flags */
    EVENT_INSTANT, /* the same */
    EVENT_COUNTER, /* name, the bits of a double */
    /* These have times that the program gave, in nanoseconds. `extra` is the generation. */
    EVENT_GIVEN_COUNTER,
    EVENT_GIVEN_BEGIN, /* site, track */
    EVENT_GIVEN_END,
    EVENT_GIVEN_SLICE,
};

enum zone_flag { ZONE_HAS_INSTANCE = 4, ZONE_HAS_FLOPS = 8 };

enum { ERROR_ABANDONED = 255 }; /* the call was left by longjmp or cancellation */

struct event {
    uint64_t start, end;
    union {
        uint64_t object;
        struct {
            ref path;
            uint32_t data_bytes;
        };
    };
    uint64_t value;
    ref stack;
    uint32_t extra;
    int32_t tid;
    uint16_t call; /* its number in the header, from 1 */
    uint8_t kind, error;
};

/* Enough for one event with the largest capture. */
enum { CHUNK_EVENTS = 90 };

struct chunk {
    _Atomic uint64_t sequence; /* from 1; 0 while it changes hands */
    _Atomic uint32_t count;
    ref process;
    uint32_t data_records; /* how many of `count` hold captured bytes */
    uint8_t unused[12];
    struct event events[CHUNK_EVENTS];
};

/* ---- Totals. A slot's rows are written by its thread alone; readers add the slots up. ---- */

enum { ROW_HISTORY_POINTS = 16, COUNT_UNIT = 256, ROW_SIZE_CLASSES = 32 };

struct heap_counts {
    uint64_t allocated_bytes, allocations, freed_bytes, frees; /* blocks count COUNT_UNIT each */
};

/* When a row was last touched. */
union heap_stamp {
    struct {
        uint32_t epoch;  /* how many peaks there had been */
        uint32_t period; /* the history's scale, times ROW_HISTORY_POINTS, plus the points done */
    };
    uint64_t both;
};

struct heap_row {
    ref next, stack, slot;
    uint16_t generation;
    uint8_t tag, sampled;
    union heap_stamp stamp;
    uint64_t temporary;
    struct heap_counts now;
    struct heap_counts at_peak; /* if `stamp.epoch` is the process's; else `now` is */
    float history[ROW_HISTORY_POINTS];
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

enum object_kind { OBJECT_NONE, OBJECT_NAME, OBJECT_PLACE };

struct call_row {
    uint64_t count, errors, bytes, ticks, max_ticks, first, last;
    ref next, stack;
    uint64_t object;
    ref holder_stack, holder_context;
    uint16_t call;
    uint8_t action, object_kind;
    union scope scope;
    _Atomic int64_t live; /* any thread may close or unmap */
    int64_t live_peak;
};

struct zone_row {
    ref next, site;
    union scope scope;
    uint64_t count, ticks, self_ticks, max_ticks, flops;
};

/* ---- Threads ---- */

struct open_zones {
    _Atomic uint32_t count;
    struct open_zone {
        uint64_t start, child_ticks, value, frame;
        ref site; /* 0 if it began while nothing was recorded */
        uint32_t flags;
    } zones[MAX_OPEN_ZONES];
};

#define HELD_BY_ONE_FRAME 0x40000000u /* marks a stack that is only the caller's frame */

struct held_lock {
    uint64_t address;
    uint64_t caller; /* the run-time return address of the call that took it */
    ref stack;       /* of that call, if it is known */
    ref context;     /* the stack of the latest traced call made while holding it */
};

struct held_locks {
    uint64_t count;
    struct held_lock locks[MAX_HELD_LOCKS];
};

struct pending_call {
    struct event event;
    uint64_t lock_address;
};

/* Passes to a new thread once its own has ended; the counters and rows just go on. */
struct slot {
    uint64_t small_allocations, small_bytes; /* those that the sampler saw */
    uint64_t allocations, allocated_bytes;   /* the others */
    ref next;
    _Atomic ref heap_rows, call_rows, zone_rows, open_zones;
    ref given_name;
    int32_t tid; /* 0 when it has no live thread */
    char name[16];
    struct held_locks held;
    _Atomic uint32_t pending_count;
    uint32_t in_handler; /* a second slot, for signal handlers that interrupt the tracer */
    struct pending_call pending[MAX_PENDING_CALLS]; /* outermost first */
    uint32_t generation;
    uint64_t discarded_allocations, discarded_bytes; /* the counts above, when that began */
    uint64_t size_classes[ROW_SIZE_CLASSES];
    uint64_t spare[4];
    _Alignas(LINE_BYTES) struct heap_row other_heap; /* the first row, and the one for overflow */
};

/* ---- Processes ---- */

enum origin {
    ORIGIN_IMAGE, /* a program that started: the root, or after an exec */
    ORIGIN_FORK,
    ORIGIN_SPAWN, /* stands for a child of vfork or posix_spawn until its image joins */
};

enum recorded_end { RECORDED_ALIVE, RECORDED_EXIT, RECORDED_EXEC };

enum process_flag {
    UNSEEN_MALLOC = 1, /* the executable has its own */
    UNSEEN_STDIO = 4,
    UNSEEN_IO_URING = 8,
    UNSEEN_SANDBOX = 16, /* recording stopped for a sandbox that forbids reading the clock */
    UNSEEN_BLOCKS = 32,  /* no private memory was left to track blocks */
    HEAP_SAMPLED = 64,
    STATUS_KNOWN = 128,
    LIBUNWIND_MISSING = 256,
    ZONES_TOO_DEEP = 512,
    UNSEEN_STOPPED_THREAD = 1024, /* one stood still for seconds inside the library */
};

struct sample {
    uint64_t time, cpu_ns;
    int64_t rss_bytes, heap_bytes, mapped_bytes, open_files;
};

/* Written by the watcher, which halves the resolution when the largest size is full. */
struct sample_series {
    _Atomic uint32_t count;
    uint32_t capacity;
    struct sample samples[];
};

struct recorded_track {
    ref next, name;
    uint64_t number;
};

struct recorded_process {
    ref next;   /* the one registered before */
    ref parent; /* if it is known at the start */
    _Atomic ref slots, samples, tracks, tag_levels;
    ref command_line, exec_path;
    _Atomic int32_t pid, outer_pid; /* its own view, and the root namespace's or 0 */
    int32_t parent_pid, rank;       /* a rank of -1 stands for the tree's */
    _Atomic uint32_t generation;
    uint32_t origin;
    uint64_t pid_namespace;
    uint64_t start, end;
    char name[16];
    _Atomic uint32_t flags, ending;
    int32_t exit_code;
    int32_t wait_status;   /* with STATUS_KNOWN: what the watcher learnt */
    _Atomic uint64_t gone; /* when the watcher saw that it had ended */
    uint64_t start_cpu_ns, end_cpu_ns, start_rss_bytes, peak_rss_bytes;
    _Atomic int64_t mapped_bytes;
    _Atomic int64_t open_files;
    int32_t start_open_files;
    _Atomic uint64_t written_bytes; /* to this file, ring included */
    uint64_t spare[4];

    _Alignas(LINE_BYTES) _Atomic int64_t heap_bytes;
    int64_t heap_peak_bytes;
    uint64_t heap_peak_time;
    _Alignas(LINE_BYTES) union heap_stamp heap_stamp;
};

/* What a wait call told a parent about the end of a child. */
struct recorded_exit {
    ref next;
    int32_t pid, wait_status;
    uint64_t pid_namespace, time;
};

/* ---- Requests to the watcher. A thread has one record, which it uses again and again. ---- */

enum request_kind {
    REQUEST_SAVE,     /* `data` is the path */
    REQUEST_SAVE_ALL, /* `data` is the folder */
    REQUEST_RENDER, /* `bytes` is the caller's room, and then the size of what the watcher keeps */
    REQUEST_COPY,   /* fills `data` with that, from the offset in `bytes` */
};

struct recorded_request {
    ref next;
    _Atomic uint32_t asked, answered;
    uint32_t kind, format;
    int32_t result;
    uint64_t bytes;
    char data[32 << 10];
};
