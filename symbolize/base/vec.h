/* Growable arrays. A zeroed one is empty. Running out of memory ends the command.
 * These and index.h are our own because libiberty's and GLib's hold pointers, an allocation each.
 */
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define VEC(...)                \
    struct {                    \
        __VA_ARGS__ *items;     \
        size_t count, capacity; \
    }

/* Returns `items`, moved if need be, with room for `needed` items. */
void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes)
    __attribute__((returns_nonnull));

/* These evaluate `vec` more than once. Growing moves the items. */
#define VEC_RESERVE(vec, needed)                                                                  \
    ((needed) > (vec)->capacity ? (void)((vec)->items = vec_grow((vec)->items, &(vec)->capacity,  \
                                                                 (needed), sizeof *(vec)->items)) \
                                : (void)0)
#define VEC_PUSH(vec, ...) \
    (VEC_RESERVE(vec, (vec)->count + 1), (void)((vec)->items[(vec)->count++] = (__VA_ARGS__)))
#define VEC_LAST(vec) (&(vec)->items[(vec)->count - 1])
#define VEC_EACH(item, vec)                              \
    for (__typeof__(*(vec)->items) *item = (vec)->items; \
         item && item < (vec)->items + (vec)->count; item++)
/* Keeps the order of the items for which `condition` holds, and drops the others. */
#define VEC_KEEP_IF(item, vec, condition)      \
    do {                                       \
        size_t kept_ = 0;                      \
        VEC_EACH (item, vec)                   \
            if (condition)                     \
                (vec)->items[kept_++] = *item; \
        (vec)->count = kept_;                  \
    } while (0)
#define VEC_SORT(vec, compare) \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)
#define VEC_FREE(vec) (free((vec)->items), (void)memset((vec), 0, sizeof *(vec)))

/* For comparison functions: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
