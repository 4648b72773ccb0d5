/* This process's mapping of the recording. After start-up all of it is lock-free and
 * async-signal-safe. A forked child inherits it. */
#pragma once

#include "preload/base/invariant.h"
#include "preload/base/sys.h"
#include "preload/format/shared.h"

enum {
    SEGMENT_REFS = SEGMENT_BYTES / REF_BYTES,
    MAX_SEGMENTS = MAX_RECORDING_BYTES / SEGMENT_BYTES
};

/* Any process may change what `header` points to; the rest can be trusted.
 * - `open_bytes` <= `file_bytes`, and it only grows. All before it is mapped and can be touched.
 * - The rest of a segment has no access, so that a program which reads all its mappings does not
 *   meet a hole in the file. */
extern struct recording {
    struct recording_header *header; /* NULL until created or joined */
    uint64_t file_bytes;
    _Atomic uint64_t open_bytes;
    uint64_t slow_ticks; /* SLOW_NS */
    uint32_t ring_capacity;
    _Atomic bool wholly_accessible[MAX_SEGMENTS]; /* as a sandbox might not let us open it later */
    char *_Atomic segments[MAX_SEGMENTS];
} recording HIDDEN;

/* This process's record, once it has one. It is apart so that a fork need not copy the above. */
extern struct recorded_process *recording_writer HIDDEN;

/* Returns a zeroed record, or NULL when there is no room; the header's `trouble` then says why. */
void *recording_allocate(size_t bytes, ref *where);

/* The same, but it may use the last of the room, which is kept for processes and modules. */
void *recording_allocate_essential(size_t bytes, ref *where);

/* Returns the record that `place` refers to, which the first caller allocates, or NULL. */
void *recording_get(_Atomic ref *place, size_t bytes);

/* Follows a ref that was read from the file. Returns NULL for none or a bad one. */
void *recording_find(ref where, size_t bytes);

/* Follows a ref that this process got from recording_allocate, or has found before. */
static inline void *recording_at(ref where)
{
    INVARIANT(where > REF_OTHER && (uint64_t)where * REF_BYTES < recording.open_bytes);
    return LOAD(&recording.segments[where / SEGMENT_REFS]) +
           (size_t)(where % SEGMENT_REFS) * REF_BYTES;
}

static inline void recording_note_written(size_t bytes)
{
    if (recording_writer)
        recording_writer->written_bytes += bytes;
}

/* Reserves and maps room for many later records, while system calls are still safe. */
void recording_stock_up(void);

/* Takes the recording's pages out of this process's RSS, until it touches them again. */
bool recording_release_pages(void);

/* Tells the watcher that there is news. */
void recording_ring_bell(void);
