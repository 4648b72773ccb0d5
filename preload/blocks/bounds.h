/* Keeps the bounds of preload/format/bounds.h, for every block, tracked or not. A forked child
 * inherits them. Lock-free and async-signal-safe: only a block's owner changes its mark. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "preload/base/compiler.h"
#include "preload/format/bounds.h"

extern struct bounds_table *bounds_table HIDDEN;

/* Returns false if there is no memory for the table. Without it, the inline functions must not be
 * called, and the others do nothing. */
bool bounds_start(void);

/* Says that the bounds are no longer true, so that the process is not scanned. */
void bounds_give_up(void);

static ALWAYS_INLINE uint8_t *bounds_mark_in(struct bounds_map *map, const void *block)
{
    return &map->marks[bounds_mark_number((uintptr_t)block) % BOUNDS_MARKS];
}

/* Fails unless the block's region is at its first place in the table. NULL's never is. */
static ALWAYS_INLINE bool bounds_find_quickly(const void *block, uint8_t **mark)
{
    uintptr_t key = bounds_key((uintptr_t)block), place = key % BOUNDS_REGIONS;
    if (UNLIKELY(__atomic_load_n(&bounds_table->keys[place], __ATOMIC_ACQUIRE) != key))
        return false;
    *mark = bounds_mark_in(bounds_table->maps[place], block);
    return true;
}

static ALWAYS_INLINE uint8_t bounds_small_mark(size_t bytes)
{
    return (bytes + 2ul * BOUNDS_WORD_BYTES - 1) / BOUNDS_WORD_BYTES;
}

void *bounds_add_slowly(void *block, size_t bytes);
void bounds_remove(const void *block);

/* Call after the real allocation, also with NULL. Returns the block. If one seems to be there
 * already, then frees are passing us by, and it gives up. */
static ALWAYS_INLINE void *bounds_add(void *block, size_t bytes)
{
    uint8_t *mark;
    if (UNLIKELY(bytes > BOUNDS_SMALL_BYTES || !bounds_find_quickly(block, &mark) ||
                 (int8_t)*mark > 0))
        return bounds_add_slowly(block, bytes);
    *mark = bounds_small_mark(bytes);
    return block;
}

/* Call before the real free. If it fails, call bounds_remove. */
static ALWAYS_INLINE bool bounds_remove_quickly(const void *block)
{
    uint8_t *mark;
    if (!bounds_find_quickly(block, &mark))
        return false;
    *mark = 0;
    return true;
}

/* Removes every block that starts in the range. */
void bounds_remove_all(const void *start, size_t bytes);

/* For a block whose owner has learnt how much of it may be used. */
void bounds_set_size(const void *block, size_t bytes);

/* Around realloc. A scan that comes in between takes the old block as a root. The allocator may
 * have put a link in its first word by then, so the caller's stack keeps a copy of that. */
struct bounds_resize {
    uint8_t *mark, before;
    volatile uintptr_t first_word;
};

void bounds_begin_resize(struct bounds_resize *resize, const void *old);

/* `block` is NULL if there is no new one. */
void bounds_end_resize(struct bounds_resize *resize, bool old_stays, void *block, size_t bytes);

/* For the pages that start in the range. */
void bounds_set_owned(uintptr_t start, size_t bytes, bool is_owned);
