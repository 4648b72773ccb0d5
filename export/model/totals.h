/* The totals, which cover a stretch of a run whatever the timeline lost.
 *
 * Each kind is a struct, its description, and a line in both `struct totals` and `totals_tables`.
 * Adding, merging, folding, renaming, writing and reading follow from those. */
#pragma once

#include "export/model/table.h"
#include "preload/format/category.h"
#include "preload/format/rows.h"
#include "symbolize/base/index.h"
#include "symbolize/base/vec.h"

/* clang-format off */
#define PROCESS_KEY KEY(process, IS_PROCESS, .needed = true)
#define STACK_KEY KEY(stack, IS_STACK, .needed = true)
#define CATEGORY_KEY KEY(category, IS_NUMBER, .last = CATEGORY_COUNT - 1, .otherwise = SKIP_ROW)

/* ---- A process's heap ---- */

struct model_heap {
    uint64_t allocations, allocated_bytes; /* counted, never estimated */
    uint64_t peak_bytes, leaked_bytes;     /* sums over one process's sites */
    uint64_t peak_ns;
    /* A site's history[i] is its live bytes (i + 1) * history_step_ns after its process had loaded. */
    uint64_t history_step_ns;
    uint32_t history_count;
    /* Allocations by size: class n is for 2^(n-1) < size <= 2^n, and the last takes the rest. */
    uint64_t size_classes[SIZE_CLASSES];
    bool estimated; /* some blocks were sampled */
    bool unseen;    /* the heap was not recorded, or not all of it: never say "no leaks" */
    /* The history's step, halved this often, is the finest of the recent points, and this many of
     * those have passed. heap_history.h works out their times. */
    uint32_t recent_scales, recent_steps;
};

#define HEAP_FIELDS \
    SUM(heap.allocations), SUM(heap.allocated_bytes), MOST(heap.peak_bytes), \
    SUM(heap.leaked_bytes), LATEST(heap.peak_ns), LABEL(heap.history_step_ns, IS_NUMBER), \
    LABEL(heap.history_count, IS_NUMBER, .last = HISTORY_POINTS, .otherwise = HISTORY_POINTS), \
    LABEL(heap.recent_scales, IS_NUMBER, .last = 2 * RECENT_SCALES), \
    LABEL(heap.recent_steps, IS_NUMBER), SUM(heap.size_classes), ANY(heap.estimated), ANY(heap.unseen)

/* Only a part of a run has these. Each process holds its own heap for the whole. */
struct model_capture_heap {
    process_id process;
    struct model_heap heap;
};

#define ROW struct model_capture_heap
static const struct field capture_heap_fields[] = {PROCESS_KEY, HEAP_FIELDS, {0}};
#undef ROW

/* ---- Heap sites ---- */

/* Cumulative. Freed never exceeds allocated. */
struct heap_flow {
    uint64_t allocated_bytes, allocations, freed_bytes, frees;
};

static inline uint64_t live_bytes(const struct heap_flow *flow)
{
    return flow->allocated_bytes - flow->freed_bytes;
}

static inline uint64_t live_blocks(const struct heap_flow *flow)
{
    return flow->allocations - flow->frees;
}

/* No field of `at_peak` exceeds that of `at_end`. */
struct model_heap_site {
    process_id process;
    stack_id stack;
    struct heap_flow at_peak, at_end;
    uint64_t temporary; /* blocks freed before their thread allocated again */
    uint64_t history[HISTORY_POINTS];
    bool estimated;
    string_id allocator; /* such as "calloc"; 0 if that is not known, so the larger id wins */
    uint64_t fresh_bytes; /* of the blocks for which the allocator is known to have mapped new pages */
};

#define ROW struct model_heap_site
static const struct field heap_site_fields[] = {
    PROCESS_KEY, STACK_KEY, SUM(at_peak.allocated_bytes), SUM(at_peak.allocations),
    SUM(at_peak.freed_bytes), SUM(at_peak.frees), SUM(at_end.allocated_bytes),
    SUM(at_end.allocations), SUM(at_end.freed_bytes), SUM(at_end.frees), SUM(temporary),
    SUM(history), ANY(estimated), FIELD(allocator, ROLE_MAX, IS_STRING), SUM(fresh_bytes), {0}};
#undef ROW

bool heap_site_is_possible(const void *row);

/* Only a site that has changed since one of the recent points has this. */
struct model_recent_heap {
    process_id process;
    stack_id stack;
    uint64_t gained_bytes[RECENT_POINTS]; /* from each point to the end; a loss wraps around */
};

#define ROW struct model_recent_heap
static const struct field recent_heap_fields[] = {PROCESS_KEY, STACK_KEY, SUM(gained_bytes), {0}};
#undef ROW

/* Only a range of time has these: how each heap site's live bytes changed in it. */
struct model_heap_change {
    process_id process;
    stack_id stack;
    uint64_t grown_bytes, shrunk_bytes;
    uint64_t allocated_bytes, allocations; /* in the whole run; they tell wrappers apart */
    bool estimated;
};

#define ROW struct model_heap_change
static const struct field heap_change_fields[] = {
    PROCESS_KEY, STACK_KEY, SUM(grown_bytes), SUM(shrunk_bytes), SUM(allocated_bytes),
    SUM(allocations), ANY(estimated), {0}};
#undef ROW

/* ---- What a scan found ---- */

/* For the tracked blocks, streams and mappings that one stack had made. Only the whole run has
 * these, and only where some figure is not 0. */
struct model_scan_site {
    process_id process;
    stack_id stack;
    uint64_t unreachable_bytes, unreachable_blocks; /* of its own blocks */
    /* The lost structures that a block of this stack held, with all that was in them. So each
     * unreachable block counts once here too, and perhaps for another stack. */
    uint64_t structures, lost_bytes, lost_blocks;
    uint64_t dropped_streams; /* that its call opened, and only libc still points to */
    /* Of its live blocks, and of its mappings, the bytes that were not in memory or swap. */
    uint64_t untouched_bytes, untouched_mapped_bytes;
    /* Its mappings that nothing points to and that have resident pages, and the bytes of those. */
    uint64_t lost_mappings, lost_mapped_bytes;
    /* For the stacks with the most reachable bytes, the usual path to them: a variable or another
     * root, and then the function that allocated each block on the way, a line each. */
    string_id retained_by;
    bool estimated;
};

#define ROW struct model_scan_site
static const struct field scan_site_fields[] = {
    PROCESS_KEY, STACK_KEY, SUM(unreachable_bytes), SUM(unreachable_blocks), SUM(structures),
    SUM(lost_bytes), SUM(lost_blocks), SUM(dropped_streams), SUM(untouched_bytes),
    SUM(untouched_mapped_bytes), FIELD(retained_by, ROLE_MAX, IS_STRING), ANY(estimated),
    SUM(lost_mappings), SUM(lost_mapped_bytes), {0}};
#undef ROW

/* ---- Calls ---- */

/* Where a lock, or another object that threads wait at, lives. A lock on the heap has neither. */
struct model_variable {
    string_id symbol; /* or another name of its own: "GIL", or a locked file's path */
    uint64_t address; /* in its module, if it is static; with a symbol, of that variable's start */
};

#define VARIABLE_FIELDS KEY(variable.symbol, IS_STRING), KEY(variable.address, IS_NUMBER)

/* If not, all that can be shown for it is an address that means nothing in another run. */
static inline bool variable_is_known(struct model_variable variable)
{
    return variable.symbol || variable.address;
}

/* Categories: mmap, io, lock and wait. A copy counts twice: as a read of its source, and as a write
 * of its destination. */
struct model_call_total {
    process_id process;
    stack_id stack;
    string_id name;
    string_id object; /* a path or a lock; 0 for waits and anonymous mappings */
    /* Locks only. Where the holder took the lock: its whole stack, or just the innermost physical
     * frame if the lock was not yet known to be contended. In that case the context is a whole
     * stack that the holder was on while it held the lock. */
    stack_id holder_stack, holder_context;
    uint8_t category, action;
    uint8_t traits; /* of enum call_trait */
    /* At least this many threads made the call. Two rows may count the same threads, so only one
     * who knows that they do not may add these up. */
    uint32_t threads;
    uint64_t count, errors, bytes, total_ns, max_ns;
    uint64_t first_ns, last_ns;
    uint64_t live;      /* descriptors still open, or bytes still mapped */
    uint64_t live_peak; /* of a sum of rows, only an upper bound */
    uint64_t scattered; /* reads or writes that were not near where the one before had ended */
    uint64_t idle_waits; /* sleeps that were not for a thread, a child, a pipe or an event */
    uint8_t file_kind;  /* of a path, or of whatever else a descriptor stood for */
    struct model_variable variable; /* of a lock */
};

#define ROW struct model_call_total
static const struct field call_total_fields[] = {
    PROCESS_KEY, STACK_KEY, KEY(name, IS_STRING), KEY(object, IS_STRING),
    KEY(holder_stack, IS_STACK), KEY(holder_context, IS_STACK), CATEGORY_KEY,
    KEY(action, IS_NUMBER, .last = ACTION_COUNT - 1, .otherwise = ACTION_OTHER), ANY(traits),
    MOST(threads), SUM(count), SUM(errors), SUM(bytes), SUM(total_ns), MOST(max_ns),
    EARLIEST(first_ns), LATEST(last_ns), SUM(live), SUM(live_peak), SUM(scattered),
    SUM(idle_waits),
    FIELD(file_kind, ROLE_MAX, IS_NUMBER, .last = FILE_KINDS - 1, .otherwise = FILE_UNKNOWN),
    VARIABLE_FIELDS, {0}};
#undef ROW

/* ---- Time ---- */

/* The part of its threads' budget that a call site had. It leaves out their waits for a core, which
 * `total_ns` has. */
struct model_call_time {
    process_id process;
    stack_id stack;
    string_id name;
    uint8_t category;
    bool is_busy; /* the calls of the threads that did the process's work */
    uint64_t count, total_ns, blocked_ns, running_ns;
};

#define ROW struct model_call_time
static const struct field call_time_fields[] = {
    PROCESS_KEY, STACK_KEY, KEY(name, IS_STRING), CATEGORY_KEY, KEY(is_busy, IS_NUMBER), SUM(count),
    SUM(total_ns), SUM(blocked_ns), SUM(running_ns), {0}};
#undef ROW

struct model_cpu_site {
    process_id process;
    stack_id stack;
    uint64_t samples, time_ns;
};

#define ROW struct model_cpu_site
static const struct field cpu_site_fields[] = {
    PROCESS_KEY, STACK_KEY, SUM(samples), SUM(time_ns), {0}};
#undef ROW

/* What a thread was seen doing in one long turn of its event loop. A turn's rows differ only in
 * their first four fields, and one of them has the loop's own stack. */
struct model_stall {
    stack_id stack;
    string_id call; /* 0 for computing */
    uint64_t marked_ns;
    /* When it was seen, the earliest lowest. Each equal part of the marked time has two bits: for a
     * moment within it, and for its end. */
    uint64_t marks;
    process_id process;
    stack_id loop;
    string_id poll;
    uint64_t start_ns, end_ns;
    uint64_t held_ns, running_ns;               /* the first is all but its waits for a core */
    uint64_t runnable_ns;                       /* those waits; 0 if they are not known */
    uint64_t short_turns, long_turns, usual_ns; /* of the loop, over the whole run */
};

#define ROW struct model_stall
static const struct field stall_fields[] = {
    STACK_KEY, KEY(call, IS_STRING), SUM(marked_ns), ANY(marks), PROCESS_KEY,
    KEY(loop, IS_STACK, .needed = true), KEY(poll, IS_STRING), KEY(start_ns, IS_TIME),
    LATEST(end_ns), MOST(held_ns), MOST(running_ns), MOST(short_turns), MOST(long_turns),
    MOST(usual_ns), MOST(runnable_ns), {0}};
#undef ROW

/* A stretch in which calls that achieved nothing kept a thread awake; see struct spin. */
struct model_spin {
    process_id process;
    stack_id stack;
    string_id call;
    uint32_t error; /* an errno, or 0 */
    uint64_t start_ns, end_ns;
    uint64_t calls, prompted_calls;
    uint64_t spun_ns, running_ns; /* the first includes waiting for a core */
};

#define ROW struct model_spin
static const struct field spin_fields[] = {
    PROCESS_KEY, STACK_KEY, KEY(call, IS_STRING), KEY(error, IS_NUMBER), KEY(start_ns, IS_TIME),
    LATEST(end_ns), SUM(calls), SUM(prompted_calls), SUM(spun_ns), SUM(running_ns), {0}};
#undef ROW

/* ---- Threads and children ---- */

/* One that a traced call started, that ended, and that its process never joined, detached or waited
 * for. If a process has any, each of its stacks also has a row with only `endings`. */
struct model_unreaped {
    process_id process;
    stack_id stack;
    bool is_thread;
    uint64_t ended_ns, seen_ns; /* the second is when it was last known to be there */
    uint64_t count;             /* of those that ended at that very time */
    uint64_t stack_bytes;
    uint64_t endings; /* of all that the stack started, reaped or not */
};

#define ROW struct model_unreaped
static const struct field unreaped_fields[] = {
    PROCESS_KEY, STACK_KEY, KEY(is_thread, IS_NUMBER), KEY(ended_ns, IS_TIME), LATEST(seen_ns),
    SUM(count), SUM(stack_bytes), SUM(endings), {0}};
#undef ROW

/* ---- Open descriptors ---- */

/* One that a traced call made, and that was still open at its process's end. */
struct model_descriptor {
    process_id process;
    stack_id stack;
    string_id object;
    uint32_t fd;
    uint64_t opened_ns, last_used_ns; /* waiting for it is a use too */
    /* How many descriptors its stack had made before it, and in all; 0 of 0 if that is not known. */
    uint64_t earlier_openings, openings;
    uint64_t open_files; /* how many its process had, once it had this one */
    bool is_guessed;     /* from the totals of an older file */
};

#define ROW struct model_descriptor
static const struct field descriptor_fields[] = {
    PROCESS_KEY, STACK_KEY, KEY(object, IS_STRING), KEY(fd, IS_NUMBER), KEY(opened_ns, IS_TIME),
    LATEST(last_used_ns), MOST(earlier_openings), MOST(openings), MOST(open_files),
    ANY(is_guessed), {0}};
#undef ROW

/* What older files have in their place: how many descriptors a process had just after a few evenly
 * spread calls of a stack. Only older_files.c uses these, and a finished model has none. */
struct model_opening {
    process_id process;
    stack_id stack;
    uint64_t time_ns, open_files;
};

#define ROW struct model_opening
static const struct field opening_fields[] = {
    PROCESS_KEY, STACK_KEY, KEY(time_ns, IS_TIME), MOST(open_files), {0}};
#undef ROW

/* ---- Zones ---- */

struct model_zone {
    process_id process;
    string_id name, function, file;
    uint32_t line;
    uint64_t count, total_ns, self_ns, max_ns, flops;
};

#define ROW struct model_zone
static const struct field zone_fields[] = {
    PROCESS_KEY, KEY(name, IS_STRING), KEY(function, IS_STRING), KEY(file, IS_STRING),
    KEY(line, IS_NUMBER), SUM(count), SUM(total_ns), SUM(self_ns), MOST(max_ns), SUM(flops), {0}};
#undef ROW

/* clang-format on */

/* ---- All of them ---- */

/* Of a run, of its captures with one tag, or of any other part of it. A zeroed one is empty. */
struct totals {
    VEC(struct model_capture_heap) capture_heaps;
    VEC(struct model_heap_site) heap_sites;
    VEC(struct model_call_total) call_totals;
    /* Each process's part of the call totals that its group owns, without stacks or objects. They
     * complete that process's own sums, and count in no other. */
    VEC(struct model_call_total) shared_calls;
    VEC(struct model_zone) zones;
    VEC(struct model_descriptor) descriptors;
    VEC(struct model_opening) openings;
    VEC(struct model_scan_site) scan_sites;
    VEC(struct model_call_time) call_times;
    VEC(struct model_cpu_site) cpu_sites;
    VEC(struct model_stall) stalls;
    VEC(struct model_recent_heap) recent_heaps;
    VEC(struct model_heap_change) heap_changes;
    VEC(struct model_spin) spins;
    VEC(struct model_unreaped) unreaped;
    struct index *indexes; /* of each table's keys; made by the first totals_add */
};

static const struct model_table totals_tables[] = {
    TABLE(struct totals, capture_heaps, capture_heap_fields),
    TABLE(struct totals, heap_sites, heap_site_fields, .is_possible = heap_site_is_possible),
    TABLE(struct totals, call_totals, call_total_fields),
    TABLE(struct totals, shared_calls, call_total_fields),
    TABLE(struct totals, zones, zone_fields),
    TABLE(struct totals, descriptors, descriptor_fields),
    TABLE(struct totals, openings, opening_fields),
    TABLE(struct totals, scan_sites, scan_site_fields),
    TABLE(struct totals, call_times, call_time_fields),
    TABLE(struct totals, cpu_sites, cpu_site_fields),
    TABLE(struct totals, stalls, stall_fields),
    TABLE(struct totals, recent_heaps, recent_heap_fields),
    TABLE(struct totals, heap_changes, heap_change_fields),
    TABLE(struct totals, spins, spin_fields),
    TABLE(struct totals, unreaped, unreaped_fields),
};

enum { TOTALS_TABLES = sizeof totals_tables / sizeof *totals_tables };

const struct model_table *totals_table(size_t vec_offset);

/* Adds `*row` to the row of `vec` that has its keys, or else appends it, and returns that row until
 * the next is added. A row that is known to be new may also be pushed. Until the last is added,
 * only totals_remap may move rows or change their keys. */
#define TOTALS_ADD(totals_, vec, row)                                                    \
    ((__typeof__((totals_)->vec.items))totals_add(totals_, offsetof(struct totals, vec), \
                                                  1 ? (row) : (totals_)->vec.items))
void *totals_add(struct totals *totals, size_t vec_offset, const void *row);

/* Adds every row of `from`, with its new ids and times. Those whose process or stack becomes 0 are
 * left out, which makes this a filter too. */
void totals_add_all(struct totals *to, const struct totals *from,
                    const struct remapping *remapping);
/* The same, in place. */
void totals_remap(struct totals *totals, const struct remapping *remapping);
void totals_free(struct totals *totals);
