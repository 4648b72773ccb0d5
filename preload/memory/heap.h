/* The heap's profile: which blocks to track, and their totals by stack. */
#pragma once

#include "preload/blocks/blocks.h"
#include "preload/recording/names.h"
#include "preload/stacks/stacks.h"

/* The fast path. Returns true if counting this allocation was all that it needed. */
static ALWAYS_INLINE bool heap_count_small(size_t bytes)
{
    struct thread *thread = current;
    if (UNLIKELY(bytes >= thread->small_limit))
        return false;
    struct slot *slot = thread->slot;
    uint64_t total = slot->small_bytes + bytes;
    if (UNLIKELY(total >= thread->sample_at))
        return false;
    slot->small_bytes = total;
    slot->small_allocations++;
    return true;
}

/* How many allocations this thread has counted; it tells whether a call reached another hook. */
static inline uint64_t heap_serial(const struct thread *thread)
{
    return thread->slot ? thread->slot->small_allocations + thread->slot->allocations : 0;
}

void heap_add(struct call_type *type, void *address, size_t bytes,
              const struct unwind_origin *origin);
void heap_add_plainly(struct call_type *type, void *address, size_t bytes,
                      const struct unwind_origin *origin);
void heap_remove(void *address, const struct unwind_origin *origin);
void heap_remove_plainly(void *address, const struct unwind_origin *origin);

/* Call after the real allocation, if the fast path declined. `address` may be NULL. */
static ALWAYS_INLINE void heap_allocated(struct call_type *type, void *address, size_t bytes,
                                         const struct unwind_origin *origin)
{
    if (bytes < current->plain_limit)
        heap_add_plainly(type, address, bytes, origin);
    else
        heap_add(type, address, bytes, origin);
}

/* Call before the real free, if blocks_may_have the address. */
static ALWAYS_INLINE void heap_freeing(void *address, const struct unwind_origin *origin)
{
    if (current->plain_limit)
        heap_remove_plainly(address, origin);
    else
        heap_remove(address, origin);
}

/* Around realloc: the old block leaves the table first, as its address may be reused at once. */
struct block heap_before_resize(void *address);
void heap_resized(struct call_type *type, void *old_address, struct block old, void *address,
                  size_t bytes, const struct unwind_origin *origin);

/* Tells the process the live bytes that an ending thread has kept to itself. */
void heap_end_thread(struct thread *thread);
