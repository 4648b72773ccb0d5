/* What the library and the command must do to a recording in the same way. */
#pragma once

#include <linux/futex.h>
#include <stddef.h>
#include <sys/mman.h>

#include "preload/format/layout.h"
#include "preload/format/newer_linux.h"

/* Where MADV_POPULATE_WRITE is missing, FUTEX_WAKE_OP with this operation puts disk space behind a
 * page. It changes nothing, and fails where a store would raise SIGBUS. */
#define TOUCH_PAGE_OPERATION FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0)

/* The watcher starts with the recording open, and a pidfd for the root if the kernel has them. */
enum { WATCHER_RECORDING_FD = 3, WATCHER_ROOT_FD = 4 };

enum {
    RESERVE_STEP_BYTES = 256 << 10,
    ESSENTIAL_BYTES = 64 << 10, /* of what is reserved, the part that other records leave free */
};

static inline uint64_t round_up(uint64_t bytes, uint64_t step)
{
    return (bytes + step - 1) / step * step;
}

static inline void raise_atomically(_Atomic uint64_t *number, uint64_t least)
{
    uint64_t old = atomic_load_explicit(number, memory_order_relaxed);
    while (old < least && !atomic_compare_exchange_weak(number, &old, least))
        continue;
}

/* Takes in a reading of the thread's counters. `stall` is its open one, or NULL. */
static inline void thread_time_note(struct thread_time *time, struct recorded_stall *stall,
                                    struct schedstat stat)
{
    raise_atomically(&time->running_ns, stat.running_ns);
    raise_atomically(&time->runnable_ns, stat.runnable_ns);
    time->has_runnable = true;
    if (stall && !stall->runnable_after_ns)
        stall->runnable_after_ns = stat.runnable_ns + 1;
}

/* Claims room for a record, on a cache line's boundary if it fills one. Returns its offset, or 0
 * with the end that it would have had if the reserved part of the file would not have
 * `spared_bytes` left. */
static inline uint64_t recording_claim(struct recording_header *header, size_t bytes,
                                       size_t spared_bytes, uint64_t *end)
{
    uint64_t used = atomic_load_explicit(&header->used_bytes, memory_order_relaxed), start;
    uint64_t alignment = bytes >= LINE_BYTES ? LINE_BYTES : REF_BYTES;
    do {
        start = (used + alignment - 1) & -alignment;
        if (start / SEGMENT_BYTES != (start + bytes - 1) / SEGMENT_BYTES)
            start = (start / SEGMENT_BYTES + 1) * SEGMENT_BYTES;
        *end = start + bytes;
        if (*end + spared_bytes > header->reserved_bytes)
            return 0;
    } while (!atomic_compare_exchange_weak(&header->used_bytes, &used, *end));
    return start;
}

/* Puts a finished record at the head of a shared list, through its field `next`. */
static inline void recording_link(_Atomic ref *head, ref *next, ref record)
{
    ref first = *head;
    do
        *next = first;
    while (!atomic_compare_exchange_weak(head, &first, record));
}

static inline union scope recording_scope(const struct recording_header *header)
{
    return (union scope){.all = atomic_load_explicit(&header->scope, memory_order_relaxed)};
}

/* Starts a capture with this tag, or stops. `record` has its name and time, or is NULL. */
static inline void recording_switch(struct recording_header *header, struct recorded_switch *record,
                                    ref where, bool paused, uint8_t tag)
{
    if (record) {
        record->paused = paused;
        recording_link(&header->last_switch, &record->next, where);
    }
    header->was_paused |= paused;
    union scope old = recording_scope(header), new;
    do
        new = (union scope){{old.generation, paused ? old.tag : tag, paused}};
    while (!atomic_compare_exchange_weak(&header->scope, &old.all, new.all));
}

static inline bool recording_has_watcher(const struct mailbox *mailbox)
{
    return mailbox->watcher_pid && !(mailbox->watcher_lock[0] & FUTEX_OWNER_DIED);
}

static inline void recording_note_clock(struct recording_header *header, struct clock_pair now)
{
    uint32_t index = (header->latest_clock_index + 1) % 2;
    header->latest_clocks[index] = now;
    header->latest_clock_index = index;
}

/* From the clock readings in the header; 0 if those make no sense. */
static inline double recording_ns_per_tick(const struct recording_header *header)
{
    if (!header->ticks_are_cycles)
        return 1;
    struct clock_pair first = header->first_clock;
    struct clock_pair latest = header->latest_clocks[header->latest_clock_index % 2];
    if (latest.ticks <= first.ticks)
        return 0;
    double ns =
        (double)(latest.boottime_ns - first.boottime_ns) / (double)(latest.ticks - first.ticks);
    return ns > 0.01 && ns < 1000 ? ns : 0;
}

/* How much of the recording is in a process's RSS: at least what it has written. */
static inline uint64_t recording_share(const struct recording_header *header,
                                       const struct recorded_process *process)
{
    uint64_t written = process->written_bytes, used = header->used_bytes;
    uint64_t estimate = written < used ? written : used, measured = process->resident_bytes;
    return measured > estimate ? measured : estimate;
}

/* One look at another process's record can map hundreds of kilobytes around it. Returns whether
 * such pages could make up much of these bytes of RSS, so that it is worth measuring them. */
static inline bool recording_share_is_unsure(const struct recording_header *header,
                                             const struct recorded_process *process, int64_t bytes)
{
    enum { TOLERANCE_BYTES = 2 << 20 };
    int64_t most_sure = (int64_t)recording_share(header, process) + TOLERANCE_BYTES;
    return bytes > most_sure && (int64_t)header->used_bytes > most_sure;
}
