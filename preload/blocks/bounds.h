/* Keeps the bounds of preload/format/bounds.h, for every block, tracked or not. A forked child
 * inherits them. Marks need no lock: only a block's owner changes its mark. */
#pragma once

#include "preload/blocks/bounds_maps.h"

/* Blocks of this size or more take the slow path. */
extern size_t bounds_quick_limit HIDDEN;

/* From now on a block is as long as this function says, whatever was asked for. */
void bounds_use_whole_blocks(size_t (*usable_size)(void *block));

static ALWAYS_INLINE uint8_t *bounds_mark_in(struct bounds_map *map, const void *block)
{
    return &map->marks[bounds_mark_number((uintptr_t)block) % BOUNDS_MARKS];
}

/* Fails unless the block's region is at its first place in the table. NULL's never is. */
static ALWAYS_INLINE bool bounds_find_quickly(const void *block, uint8_t **mark)
{
    uintptr_t key = bounds_key((uintptr_t)block), place = key % BOUNDS_REGIONS;
    struct bounds_table *table = bounds_table;
    if (UNLIKELY(__atomic_load_n(&table->keys[place], __ATOMIC_ACQUIRE) != key))
        return false;
    *mark = bounds_mark_in(table->maps[place], block);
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
    if (UNLIKELY(bytes >= bounds_quick_limit || !bounds_find_quickly(block, &mark) ||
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
    const void *old;
    struct bounds_map *map; /* NULL if the old block has no mark */
    struct bounds_move *move;
    uint8_t before;
    volatile uintptr_t first_word;
};

void bounds_begin_resize(struct bounds_resize *resize, const void *old, size_t bytes);

/* `block` is NULL if there is no new one. */
void bounds_end_resize(struct bounds_resize *resize, bool old_stays, void *block, size_t bytes);
