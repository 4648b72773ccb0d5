/* Gives a thread the row of totals to add to, at a cost that follows the distinct keys.
 *
 * A row of its own is the fastest, and tells the most. So a thread gets one while rows are few, for
 * a key that is new, and for a limited number of its busiest keys. Otherwise it adds to a row that
 * its process shares, or, in a large tree, that all processes of its program share. No count ever
 * moves between rows, so a kill at any moment leaves each counted once. */
#pragma once

#include "preload/thread/thread.h"

enum wish_flag {
    WISH_WEIGHTY = 1,    /* this one event is worth a row of its own */
    WISH_IN_PROCESS = 2, /* never a row of the tree */
    WISH_ONE_ROW = 4,    /* the same one for all the process's threads */
    WISH_BY_OBJECT = 8,  /* it counts towards MAX_OBJECT_ROWS */
};

struct row_wish {
    uint64_t key;
    ref stack;
    uint8_t kind, tag, flags;
    /* Fills in a new row, past its head. May be NULL. */
    void (*describe)(struct row *row, const void *facts);
    const void *facts;
};

static ALWAYS_INLINE uint64_t row_key(enum row_kind kind, uint8_t tag, ref stack, uint32_t detail)
{
    return key_mix(0, (uint64_t)stack << 32 | detail << 12 | tag << 4 | kind) | 1ull << 63;
}

/* The fast path. Returns the thread's own row, or 0. */
static ALWAYS_INLINE ref rows_own(const struct thread *thread, uint64_t key)
{
    const struct cache_entry *entry = cache_find(&thread->rows, key);
    return LIKELY(entry) ? entry->first : 0;
}

/* For a key that rows_own lacks. Returns a row that may be shared, 0 if there is no room, or
 * REF_OTHER for a new key past MAX_OBJECT_ROWS. */
ref rows_get(struct thread *thread, const struct row_wish *wish);

static ALWAYS_INLINE void row_add(bool shared, uint64_t *field, uint64_t amount)
{
    if (!shared)
        *field += amount;
    else if (amount)
        __atomic_fetch_add(field, amount, __ATOMIC_RELAXED);
}

static ALWAYS_INLINE void row_raise(bool shared, uint64_t *field, uint64_t least)
{
    if (shared)
        raise_atomically((_Atomic uint64_t *)field, least);
    else if (UNLIKELY(least > *field))
        *field = least;
}
