/* The state of the library in this process. */
#pragma once

#include "preload/base/latch.h"
#include "preload/base/private.h"
#include "preload/process/start_status.h"
#include "preload/recording/recording.h"

enum detour {
    DETOUR_SHARED_TLS = 1,    /* a child of clone runs beside us on the same thread-local storage */
    DETOUR_HALTING = 2,       /* the process is exiting, and no other thread may go on */
    DETOUR_PARENTS_STATE = 4, /* see life/handler_fork.h */
    DETOUR_DETACHED = 8,      /* with `image.is_detached` */
    DETOUR_VFORK_CHILD = 16,  /* times the number of children of vfork that run on our memory */
};

/* What belongs to this one process. A forked child finds all of it zeroed.
 * - `process` is set once, and last: with it come `process_ref`, `pid`, a recording and `image`.
 * - Each table is set once, and never freed. */
extern struct tracer {
    _Alignas(LARGEST_PAGE_BYTES) struct recorded_process
        *process; /* NULL until the process has started recording */
    ref process_ref;
    int32_t pid;
    _Atomic uint32_t starting;
    _Atomic uint32_t execs; /* under way */
    _Atomic bool is_halting;
    _Atomic bool was_touched;
    _Atomic uint32_t end_status;      /* as wait gives it, plus 1 << 16, once it is ending */
    _Atomic uint32_t detour;          /* why every hook must take its slow path */
    _Atomic uint32_t code_generation; /* rises when code is unloaded, or walks change their way */
    _Atomic uint32_t row_count, rows_won;
    _Atomic bool grew_first, sampler_outlasted_libc;
    _Atomic int64_t tree_heap_bytes; /* live, in rows of the tree */
    _Atomic uint64_t cached_stacks;  /* the extra room in its threads' caches */
    _Atomic uint32_t thread_times, stalls, sampler_holds, timers;
    latch signal_stacks_latch;
    _Atomic uint64_t longest_stall_ns;
    _Atomic uint64_t flagged_frees; /* see blocks_flag */
    uint64_t fork_ticks;            /* from its parent's call until it first ran */
    uint64_t inherited_descriptors; /* a bit for each of the first 64 */

    /* The trackers' tables, each made on first use. */
    void *_Atomic threads, *_Atomic modules, *_Atomic blocks, *_Atomic filter, *_Atomic shadow,
        *_Atomic descriptors, *_Atomic mappings, *_Atomic watched_locks, *_Atomic marks;

    /* Counts the tracked blocks by address, so that free can ignore the others. */
    _Atomic uintptr_t filter_offset;
    _Atomic uintptr_t filter_mask; /* while both are 0, `first_count` is the whole filter */
    uint8_t first_count;

    void *_Atomic stamps;
    _Alignas(LINE_BYTES) _Atomic uint16_t waiters[256]; /* by a hash of what they wait at */
} tracer HIDDEN;

/* What a forked child inherits: the root's settings, as this program image uses them. The settings
 * change only between two attaches, and are within their limits whatever the recording says. */
extern struct image {
    bool started, clock_forbidden, samples_cpu;
    bool heads_tree;   /* it has made the recording, or has said why there is none */
    bool must_publish; /* its environment has yet to name the recording */
    /* Whether `libtrace attach` has loaded the library, and whether no attach is under way. */
    bool is_attached, is_detached;
    uint32_t attachment; /* the header's, during the latest one */
    struct start_status start;
    uint32_t categories, stack_depth;
    uint64_t min_exact_bytes; /* smaller blocks are sampled; 0 is exact mode */
    uint64_t min_heap_bytes, sample_interval_bytes, capture_bytes, min_wait_ticks;
    uint64_t brief_ticks;   /* BRIEF_CALL_NS */
    unsigned use_step_bits; /* of ticks, for about eight times that */
    uintptr_t loader_start, loader_bytes;
    uint64_t first_step_ticks; /* of a path; 0 if paths are not kept */
    ref latest_process;        /* the nearest ancestor that a child made behind our back can name */
} image HIDDEN;

extern struct image_paths {
    char recording[RECORDING_PATH_BYTES];
    char output[RECORDING_PATH_BYTES]; /* only in the image that created the recording */
} image_paths HIDDEN;

/* What the comments on `tracer`, `image` and `recording` promise, in a process that records. */
static inline void tracer_check(void)
{
    INVARIANT(tracer.process && tracer.process == recording_at(tracer.process_ref));
    INVARIANT(tracer.pid > 0 && tracer.starting && recording_writer == tracer.process);
    INVARIANT(image.started && image.latest_process == tracer.process_ref);
    INVARIANT(image.stack_depth <= MAX_STACK_DEPTH && image.capture_bytes <= MAX_CAPTURE_BYTES);
    INVARIANT((char *)recording.header == recording.segments[0]);
    INVARIANT(recording.open_bytes >= sizeof *recording.header);
    INVARIANT(recording.open_bytes <= recording.file_bytes);
}

/* A write before the first read spares a page fault. */
static inline void tracer_touch(void)
{
    STORE(&tracer.was_touched, true);
    SIGNAL_FENCE();
}

static inline bool tracer_paused(void)
{
    return recording_scope(recording.header).paused;
}

static inline bool tracer_is_root(void)
{
    return !image.is_attached && tracer.pid == recording.header->root_pid &&
           tracer.process->pid_namespace == recording.header->root_pid_namespace;
}

/* From now on, hooks only pass their calls on. */
static inline void tracer_detach(void)
{
    image.is_detached = true;
    tracer.detour |= DETOUR_DETACHED;
}

static inline void tracer_set_flag(enum process_flag flag)
{
    if (tracer.process && !(LOAD(&tracer.process->flags) & flag))
        tracer.process->flags |= flag;
}

/* Like latch_take, and notes it if a stopped thread keeps us from recording. */
static inline bool tracer_take_latch(latch *lock)
{
    if (LIKELY(latch_take(lock)))
        return true;
    if (LOAD(lock) & LATCH_STUCK)
        tracer_set_flag(UNSEEN_STOPPED_THREAD);
    return false;
}
