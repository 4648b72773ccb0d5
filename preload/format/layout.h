/* The recording: one file that every traced process, and the watcher, maps and shares.
 *
 * It is a header and then a heap of records that are never moved or freed. A record is filled in
 * before anything refers to it, so the file is complete at every instant. The program can scribble
 * on it: whoever follows a ref checks it.
 *
 * A later release may add kinds of record, and may use the spare fields, in which 0 must mean
 * "none". Any other change needs a new RECORDING_VERSION, and a reader for the old one. */
#pragma once

#include "preload/format/category.h"
#include "preload/format/fatal_calls.h"
#include "preload/format/records.h"
#include "preload/format/settings.h"
#include "preload/format/stack_table.h"

#define RECORDING_MAGIC "LIBTRACE"
#define RECORDING_PREFIX "libtrace-"
#define RECORDING_SUFFIX ".recording"

enum { RECORDING_VERSION = 2 };
/* Counts the additions whose absence a reader must make up for. 1: the kinds of files, and a row
 * for each open one. 2: each thread's pauses, and the root's loading. */
enum { RECORDING_REVISION = 2 };

struct clock_pair {
    uint64_t ticks, boottime_ns;
};

enum {
    NAME_BUCKETS = 1 << 15,
    LATER_NAME_BUCKETS = 1 << 19,
    RECORDING_PATH_BYTES = 4096,
    WATCHER_LOCK_BYTES = 64,
    MAX_OUTER_PIPES = 6,
};

enum recording_trouble {
    TROUBLE_DISK_FULL = 1,
    TROUBLE_TABLES_FULL = 2,
    TROUBLE_NO_MEMORY = 4,
    TROUBLE_SANDBOX = 8, /* it kept a process from making room, and no watcher did in time */
    TROUBLE_RING_IN_MEMORY = 16, /* the file is on a tmpfs, so the ring was kept small */
};

/* In `root_reported`, which is otherwise 0 or 1: the root need not wait, but there is no trace yet.
 * A watcher that lives on tries again once the root has ended. */
enum { REPORTED_WITHOUT_TRACE = 1 << 16 };

/* The conversation between the traced processes and the watcher. Its counters and flags are
 * futexes. */
struct mailbox {
    _Atomic uint32_t bell;      /* rung for any news */
    _Atomic uint32_t heartbeat; /* advances while the watcher makes progress */
    _Atomic uint32_t root_exiting, root_reported;
    _Atomic uint32_t modules_opened;
    _Atomic int32_t watcher_pid;
    /* A robust mutex that the watcher holds: the kernel marks its first word if the
     * watcher dies. */
    _Alignas(8) _Atomic uint32_t watcher_lock[WATCHER_LOCK_BYTES / sizeof(uint32_t)];
};

struct recording_header {
    char magic[8];
    uint32_t version, ticks_are_cycles;
    uint64_t file_bytes;
    uint64_t min_wait_ticks;
    int32_t root_pid;
    ref root, ring; /* the ring is an array of `ring_capacity` refs, filled as chunks are needed */
    _Atomic uint32_t ring_chunks; /* fewer than the capacity once the disk is full */
    uint32_t ring_capacity;
    uint64_t root_pid_namespace, proc_device;
    _Atomic uint32_t scope, was_paused, output_changed;
    _Atomic uint64_t discarded_before;
    _Atomic uint32_t handed_to;       /* the user to whom root gave the file */
    _Atomic ref filters[MAX_FILTERS]; /* names: every seccomp filter that the tree has installed */
    ref first_folder;                 /* a name: where the root started */
    uint32_t outer_filters;           /* how many it was started under */
    struct clock_pair first_clock;
    int64_t realtime_offset_ns, monotonic_offset_ns;

    _Alignas(LINE_BYTES) _Atomic uint64_t used_bytes;
    _Atomic uint64_t reserved_bytes; /* touching the file beyond this could raise SIGBUS */
    _Atomic ref last_process, last_exit, last_switch, last_request;
    _Atomic uint32_t trouble, call_count, module_count, name_count, object_row_count;
    _Atomic int32_t exact_budget;
    _Alignas(LINE_BYTES) _Atomic uint64_t ring_sequence;
    _Atomic uint64_t lost_events, lost_stacks, lost_calls, lost_names, lost_threads, lost_processes;

    _Alignas(LINE_BYTES) struct mailbox mailbox;
    /* Two, so that one is whole whenever the writer is killed. */
    _Atomic uint32_t latest_clock_index;
    struct clock_pair latest_clocks[2];
    _Atomic ref later_name_buckets; /* an array of LATER_NAME_BUCKETS, once there are many names */
    int32_t launched_rank;          /* what a launcher told the root, or -1 */
    _Atomic ref rows, index;        /* those that processes share, and the way to find them */
    _Atomic uint32_t row_count;     /* of all kinds; it stops once there are many */
    _Atomic ref last_scan_request;  /* a process; the watcher takes the whole list */
    _Atomic ref samples;            /* a struct sample_ring */
    _Atomic ref shared_locks;       /* the library's table of those that are contended */
    _Atomic ref last_sighting;
    /* Set when a process has waited in vain for an answer to one, until the next answer. */
    _Atomic uint32_t sightings_stalled;
    uint32_t root_view;        /* of the files, which is also the watcher's */
    uint32_t root_has_one_pid; /* it is in the namespace of `proc_device` */
    uint32_t revision;
    struct fatal_calls fatal_calls;  /* under the filters that the root was started with */
    _Atomic uint32_t tree_is_doomed; /* pid 1 is about to end, and to take the whole tree with it */
    _Atomic ref first_runs;          /* the library's table of the executables that have run */
    _Atomic ref commands_request;    /* the one record through which commands ask, in turn */
    _Atomic uint32_t some_chose_tracer; /* a process of the tree has CHOSE_TRACER */
    uint32_t root_loading_us;           /* the processor time that the root took before our start */
    _Atomic ref stamps;                 /* the library's table of who woke whom */
    _Atomic uint32_t
        fifo_names; /* a bit for each name that is known to be a pipe's; some share one */
    _Atomic uint32_t path_lost; /* there was no room for an entry */
    _Atomic ref hangs;
    uint32_t outer_pipes[MAX_OUTER_PIPES]; /* the inodes of those that the root was started with */
    uint32_t top_recent_scale;             /* see history.h */
    _Atomic ref shortcuts;                 /* the library's table for new processes */
    _Atomic uint32_t attachment; /* rises as each attach begins and ends; 0 in any other run */
    ref first_scan;              /* see attaching.h */
    uint32_t spare[15];
    struct slow_ring slow_rings[SLOW_TIERS];
    char host[72];
    struct settings settings;
    char output_path[RECORDING_PATH_BYTES];
    _Atomic ref tags[MAX_TAGS]; /* names */
    struct recorded_call calls[MAX_CALL_NAMES];
    _Atomic uint64_t modules[MAX_MODULES]; /* each a struct recorded_module, or 0 */
    _Atomic ref name_buckets[NAME_BUCKETS];
    struct stack_table stacks;
};

_Static_assert(sizeof(struct event) == 48, "layout");
_Static_assert(sizeof(struct chunk) == 68 * (size_t)LINE_BYTES, "layout");
_Static_assert(sizeof(struct heap_row) == 168, "layout");
_Static_assert(sizeof(struct call_row) == 128, "layout");
_Static_assert(sizeof(struct slow_event) == LINE_BYTES, "layout");
_Static_assert(sizeof(struct recording_header) == 550144, "layout");
_Static_assert(sizeof(struct recorded_process) == 384, "layout");
_Static_assert(sizeof(struct slot) == 1216, "layout");
_Static_assert((CHUNK_EVENTS - 1) * sizeof(struct event) >= MAX_CAPTURE_BYTES,
               "a capture must fit");
