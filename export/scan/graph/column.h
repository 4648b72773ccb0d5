/* Arrays with an item for each block or pointer of a heap. They are VECs, but for how they grow: by
 * a small share, without a copy, and in huge pages, since they are read at random. */
#pragma once

#include "symbolize/base/vec.h"

/* Returns `items`, moved if need be, with room for `wanted` of them and for little more. New ones
 * are zero. Running out of memory ends the command. */
void *column_resize(void *items, size_t *capacity, size_t wanted, size_t item_bytes);

#define COLUMN_RESIZE(vec, wanted) \
    ((void)((vec)->items =         \
                column_resize((vec)->items, &(vec)->capacity, (wanted), sizeof *(vec)->items)))
#define COLUMN_RESERVE(vec, needed)                                                                \
    (__builtin_expect((needed) > (vec)->capacity, 0) ? COLUMN_RESIZE(vec, (needed) + (needed) / 8) \
                                                     : (void)0)
#define COLUMN_PUSH(vec, ...) \
    (COLUMN_RESERVE(vec, (vec)->count + 1), (void)((vec)->items[(vec)->count++] = (__VA_ARGS__)))
#define COLUMN_FREE(vec) (COLUMN_RESIZE(vec, 0), (void)((vec)->count = 0))
