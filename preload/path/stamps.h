/* Before a call that can wake somebody, a thread leaves a *stamp* for whoever it wakes. All
 * processes share one small table of them, since a stamp matters only until that thread has run.
 *
 * Nobody waits for the table. Two stamps that are left under one key at one moment may mix, and
 * each field is then still one of theirs. */
#pragma once

#include "preload/thread/thread.h"

/* A key is a hash of what the two threads meet at, above some bits for its user to set. */
typedef uint32_t stamp_key;

enum { KEY_FREE_BITS = 4 };

enum key_space {
    KEY_ADDRESS,
    KEY_THREAD,
    KEY_SIGNAL,
    KEY_PIPE,
    KEY_EVENTS,
    KEY_SOCKET,
    KEY_LISTENER,
    KEY_NAP, /* an ended thread's last one */
};

static inline stamp_key stamp_key_of(enum key_space space, uint64_t first, uint64_t second)
{
    uint64_t hash = key_mix(key_mix(space, first), second);
    return ((stamp_key)hash | 1u << 31) & -(1u << KEY_FREE_BITS);
}

#define STAMP_OPEN UINT64_MAX

struct stamp {
    _Atomic stamp_key key;
    _Atomic ref path;
    _Atomic ref process;
    _Atomic int32_t tid;
    _Atomic uint64_t time;
    /* A thread may lose its core between its stamp and its call. So a stamp may also hold for waits
     * that began up to this time, which is STAMP_OPEN until that call has returned. */
    _Atomic uint64_t until;
};

enum { STAMP_BUCKET_BITS = 10, SOCKET_PAIRS = 4096 };

struct stamps {
    struct stamp buckets[1 << STAMP_BUCKET_BITS][2];
    /* By the inode of one end of a recent pair of sockets: that inode, above the other end's. */
    _Atomic uint64_t socket_pairs[SOCKET_PAIRS];
};

/* Returns NULL if there is no room for it. */
struct stamps *stamps_table_slowly(void);

static ALWAYS_INLINE struct stamps *stamps_table(void)
{
    struct stamps *table = LOAD(&tracer.stamps);
    return LIKELY(table) ? table : stamps_table_slowly();
}

/* The key's own stamp, or else the one that it would replace. NULL if there is no table. */
static ALWAYS_INLINE struct stamp *stamp_place(stamp_key key)
{
    struct stamps *table = stamps_table();
    if (UNLIKELY(!table))
        return NULL;
    struct stamp *pair = table->buckets[key * 0x9e3779b9u >> (32 - STAMP_BUCKET_BITS)];
    if (LIKELY(LOAD(&pair[0].key) == key))
        return pair;
    return &pair[LOAD(&pair[1].key) == key || LOAD(&pair[1].time) < LOAD(&pair[0].time)];
}

static ALWAYS_INLINE struct stamp *stamp_find(stamp_key key)
{
    struct stamp *stamp = stamp_place(key);
    return stamp && LOAD(&stamp->key) == key ? stamp : NULL;
}

/* The thread's path must be whole up to `time`. Returns the stamp, or NULL. */
static ALWAYS_INLINE struct stamp *stamp_leave(const struct thread *thread, stamp_key key,
                                               uint64_t time, uint64_t until)
{
    struct stamp *stamp = LIKELY(thread->path.head) ? stamp_place(key) : NULL;
    if (UNLIKELY(!stamp))
        return NULL;
    STORE(&stamp->key, key);
    STORE(&stamp->path, thread->path.head);
    STORE(&stamp->process, tracer.process_ref);
    STORE(&stamp->tid, thread->tid);
    STORE(&stamp->until, until);
    PUBLISH(&stamp->time, time);
    return stamp;
}
