/* The records of a recording, which layout.h describes. */
#pragma once

#include "preload/format/events.h"
#include "preload/format/rows.h"
#include "preload/format/times.h"

enum {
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
    ref path, build_id; /* names; the id is in hex, or as in module_stamp.h */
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

/* The last place of a stack whose walk did not reach the outermost frame. */
enum { PLACE_ENDED_EARLY = 1 };

enum place_kind { PLACE_NATIVE, PLACE_GENERATED, PLACE_INTERPRETED };

/* In place of a module, above the ref of a site: a line of an interpreted program. For a lock it is
 * above the ref of a name. */
enum { INTERPRETED_MODULE = 0xffff };

static inline enum place_kind place_kind(uint64_t place)
{
    return place_module(place) == INTERPRETED_MODULE ? PLACE_INTERPRETED
           : place_module(place)                     ? PLACE_NATIVE
                                                     : PLACE_GENERATED;
}

/* Hooks register their names, so adding a hook does not change the format. */
struct recorded_call {
    char name[29];
    uint8_t traits, category, action;
};

/* What an interpreted place stands for. Only a line has a name and a file. */
enum site_role {
    SITE_LINE,
    SITE_GAP,   /* the middle of a stack that is too deep */
    SITE_ARENA, /* the interpreter's room for small objects */
};

/* The source of a zone, an instant, a counter or an interpreted frame. It is stored as the text of
 * a name. */
struct recorded_site {
    ref name;
    union {
        ref category;
        uint32_t interpreter; /* for a frame: its module's number */
    };
    union {
        ref function;
        uint32_t role;
    };
    ref file;
    int32_t line;
};

/* ---- Captures ---- */

/* Recording was started or stopped. A capture lasts from a start to the next switch. */
struct recorded_switch {
    ref next, name;
    uint64_t time;
    uint32_t paused;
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

/* Marks a key that stands for a lock in shared memory, in place of its address. */
#define SHARED_LOCK (1ull << 63)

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
    _Atomic ref rows; /* newest first */
    ref unused[2];
    _Atomic ref open_zones;
    ref given_name;
    int32_t tid; /* 0 when it has no live thread */
    char name[16];
    struct held_locks held;
    _Atomic uint32_t pending_count;
    uint32_t in_handler; /* a second slot, for signal handlers that interrupt the tracer */
    struct pending_call pending[MAX_PENDING_CALLS]; /* outermost first */
    uint32_t generation;
    uint64_t discarded_allocations, discarded_bytes; /* the counts above, when that began */
    uint64_t size_classes[SIZE_CLASSES];
    _Atomic uint64_t writing; /* the sequence number of the chunk that it is adding an event to */
    uint64_t spare[3];
    _Alignas(LINE_BYTES) struct heap_row other_heap; /* the first row, and the one for overflow */
    /* Of the outermost held lock, once the thread has made a call under it: when its last call
     * before that began, and whether it made its latest call under an earlier hold too. */
    uint64_t before_hold;
    uint32_t hold_is_habit;
    int32_t ended_tid; /* `tid`, once that thread has ended */
};

/* ---- Processes ---- */

enum origin {
    ORIGIN_IMAGE, /* a program that started: the root, or after an exec */
    ORIGIN_FORK,
    ORIGIN_SPAWN, /* stands for a child of vfork or posix_spawn until its image joins */
};

enum recorded_end { RECORDED_ALIVE, RECORDED_EXIT, RECORDED_EXEC };

enum process_flag {
    UNSEEN_MALLOC = 1,           /* the executable has its own */
    UNSEEN_SECOND_ALLOCATOR = 2, /* it calls one that does not provide its malloc */
    UNSEEN_STDIO = 4,
    UNSEEN_IO_URING = 8,
    UNSEEN_SANDBOX = 16, /* recording stopped for a sandbox that forbids reading the clock */
    UNSEEN_BLOCKS = 32,  /* no private memory was left to track blocks */
    HEAP_SAMPLED = 64,
    STATUS_KNOWN = 128,
    LIBUNWIND_MISSING = 256,
    ZONES_TOO_DEEP = 512,
    UNSEEN_STOPPED_THREAD = 1024, /* one stood still for seconds inside the library */
    OTHER_ALLOCATOR = 2048,       /* in place of glibc's */
    PYTHON_UNKNOWN = 1 << 12,     /* a version whose frames we cannot read */
    PAUSED_A_THREAD = 1 << 16,
    UNSEEN_PYTHON_HEAP = 1 << 13, /* its objects come from its own mimalloc */
    RAN_GENERATED_CODE = 1 << 15,
    NO_SCHEDSTAT = 1 << 24, /* it could not read how long it had waited for a core */
    /* Why some thread went without CPU samples. */
    SAMPLES_REFUSED = 1 << 25,
    SAMPLES_NO_STACK = 1 << 26,
    SAMPLES_NO_WALK = 1 << 27,
    /* For another allocator that we follow: whether the bounds of its blocks are known. */
    BOUNDS_KEPT = 1 << 29,
    BOUNDS_LOST = 1 << 30,
    ALLOCATOR_FLAGS = OTHER_ALLOCATOR | BOUNDS_KEPT | BOUNDS_LOST | UNSEEN_SECOND_ALLOCATOR,
    /* Ways around the hooks. Modules that take one of the first two may free blocks too. */
    UNSEEN_DEEP_BINDING = 1 << 18,
    UNSEEN_NAMESPACE = 1 << 19,
    UNSEEN_MODULES = UNSEEN_DEEP_BINDING | UNSEEN_NAMESPACE,
    UNSEEN_ASYNC_IO = 1 << 20,
    UNSEEN_OPENMP = 1 << 21,
    EXEC_WITHOUT_PRELOAD = 1 << 22,  /* the environment for its `exec_path` did not name us */
    UNSEEN_SYSTEM_COMMAND = 1 << 23, /* the same for a command of `system`, whose pid is unknown */
    CATCHES_ONLY_TO_SCAN = 1 << 28,  /* its handlers of SIGHUP, SIGINT and SIGTERM are ours */
    FIRST_RUN = 1 << 14,             /* of its executable in the tree; the root always is */
    CHOSE_TRACER = 1 << 17,          /* with PR_SET_PTRACER, now or before an exec */
};

struct sample {
    uint64_t time, cpu_ns;
    int64_t rss_bytes, heap_bytes, mapped_bytes, open_files;
};

/* Written by the watcher, which thins the older ones when the largest size is full. */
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
    ref command_line, exec_path;    /* a command line that is cut goes on with a NUL and its end */
    _Atomic int32_t pid, outer_pid; /* its own view, and the root namespace's or 0 */
    int32_t parent_pid, rank;       /* a rank of -1 stands for the tree's */
    _Atomic uint32_t generation;
    uint32_t origin;
    uint64_t pid_namespace;
    uint64_t start, end;
    char name[16];
    _Atomic uint32_t flags, ending;
    int32_t exit_code;
    int32_t wait_status;               /* with STATUS_KNOWN: what the watcher learnt */
    _Atomic uint64_t gone;             /* when the watcher saw that it had ended */
    uint64_t start_cpu_ns, end_cpu_ns; /* until its end, the second is the watcher's latest */
    uint64_t start_rss_bytes, peak_rss_bytes;
    _Atomic int64_t mapped_bytes;
    _Atomic int64_t open_files;
    int32_t start_open_files;
    uint32_t arguments_address;     /* the low half of it */
    _Atomic uint64_t written_bytes; /* to this file, ring included */
    _Atomic uint64_t peak_mapped_bytes;
    _Atomic ref rows, index; /* those that its threads share, and the library's way to find them */
    _Atomic uint64_t resident_bytes;            /* of this file, when that was last measured */
    uint64_t scan_guide;                        /* the address of a struct scan_guide */
    uint64_t exit_frame;                        /* and of a struct exit_frame */
    _Atomic uint32_t scan_state, scan_released; /* see scan_handshake.h */
    ref next_scan_request;
    /* Its creator's path, then its main thread's, and last that of the thread that ended it. */
    _Atomic ref path;
    _Atomic uint64_t path_until; /* what it did from then on is not in that */

    _Alignas(LINE_BYTES) _Atomic int64_t heap_bytes;
    int64_t heap_peak_bytes;
    uint64_t heap_peak_time;
    /* When the watcher last knew that these were all of its threads, each in an untimed wait that
     * only one of the others could end. */
    _Atomic uint64_t standstill;
    _Atomic uint32_t standstill_threads;
    ref started_by;          /* the stack of its parent's fork or spawn */
    uint64_t seen_as_zombie; /* when the watcher last saw that it had ended and was not reaped */
    uint32_t start_page_faults;
    _Alignas(LINE_BYTES) union heap_stamp heap_stamp;
    _Atomic ref thread_times, stalls;
    ref program; /* the base name that it was run by, if that is longer than `name` can hold */
    char first_name[16];                 /* before it renamed itself */
    _Atomic ref title;                   /* a struct recorded_title */
    uint64_t start_system_ns, system_ns; /* the kernel's part of its CPU time: then, and lately */
    _Atomic uint64_t page_faults;        /* lately; the count goes on through an exec */
};

/* What a wait call told a parent about the end of a child. */
struct recorded_exit {
    ref next;
    int32_t pid, wait_status;
    uint64_t pid_namespace, time;
};

/* Processes that the watcher found waiting for each other in a circle. The end of one lets the
 * others go on, so their calls are kept here. */
struct recorded_hang {
    ref next;
    uint32_t count;
    _Atomic uint64_t until; /* it still held then */
    struct hung_call {
        struct event event;
        ref process;
        uint32_t awaited; /* the place of the call whose process it waits for */
    } calls[];
};

/* ---- Requests to the watcher. A thread has one record, which it uses again and again. ---- */

/* The numbers of libtrace.h's enum libtrace_format. */
enum result_format {
    RESULT_PERFETTO,
    RESULT_CHROME,
    RESULT_REPORT_JSON,
    RESULT_SUMMARY,
    RESULT_MEMORY_STATS,
    RESULT_FORMATS,
};

enum request_kind {
    REQUEST_SAVE,     /* `data` is the path */
    REQUEST_SAVE_ALL, /* `data` is the folder */
    REQUEST_RENDER, /* `bytes` is the caller's room, and then the size of what the watcher keeps */
    REQUEST_COPY,   /* fills `data` with that, from the offset in `bytes` */
    REQUEST_SCANS,  /* from a command; see export/watch/watchers_scans.h */
};

struct recorded_request {
    ref next;
    _Atomic uint32_t asked, answered;
    uint32_t kind, format;
    int32_t result;
    uint64_t bytes;
    char data[32 << 10];
};
