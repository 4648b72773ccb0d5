/* A stable sort that is linear on items which are nearly in order, as a thread's events are. qsort
 * need not be stable, takes three times the instructions on those, and may copy all the items. */
#pragma once

#include <stdbool.h>

#include "symbolize/base/vec.h"

#define SORT_INLINE static inline __attribute__((always_inline))

typedef bool comes_before_function(const void *a, const void *b);
typedef VEC(char) sort_scratch;

/* These merge the sorted neighbours that meet at `middle`, with a copy of the left or the right
 * one. */
SORT_INLINE void sort_merge_up(char *at, const char *middle, const char *end, size_t size,
                               comes_before_function *comes_before, char *scratch)
{
    const char *left = memcpy(scratch, at, middle - at), *left_end = left + (middle - at);
    for (const char *right = middle; left < left_end; at += size) {
        const char **taken = right < end && comes_before(right, left) ? &right : &left;
        memcpy(at, *taken, size);
        *taken += size;
    }
}

SORT_INLINE void sort_merge_down(const char *first, const char *middle, char *at, size_t size,
                                 comes_before_function *comes_before, char *scratch)
{
    const char *right = (char *)memcpy(scratch, middle, at - middle) + (at - middle);
    for (const char *left = middle; right > scratch;) {
        const char **taken =
            left > first && comes_before(right - size, left - size) ? &left : &right;
        memcpy(at -= size, *taken -= size, size);
    }
}

/* Only the items that are out of place move, and only the side with fewer of them is copied. */
SORT_INLINE void sort_merge(const char *first, char *middle, const char *end, size_t size,
                            comes_before_function *comes_before, sort_scratch *scratch)
{
    char *from = middle, *to = middle;
    while (from > first && comes_before(middle, from - size))
        from -= size;
    if (from == middle)
        return;
    do
        to += size;
    while (to < end && comes_before(to, middle - size));
    size_t left_bytes = middle - from, right_bytes = to - middle;
    VEC_RESERVE(scratch, left_bytes < right_bytes ? left_bytes : right_bytes);
    if (left_bytes < right_bytes)
        sort_merge_up(from, middle, to, size, comes_before, scratch->items);
    else
        sort_merge_down(from, middle, to, size, comes_before, scratch->items);
}

SORT_INLINE void sort_stably(void *items, size_t count, size_t size,
                             comes_before_function *comes_before)
{
    sort_scratch scratch = {0};
    char *all = items;
    for (size_t width = 1; width < count; width *= 2)
        for (size_t at = 0; at + width < count; at += 2 * width) {
            size_t end = count - at < 2 * width ? count : at + 2 * width;
            sort_merge(all + at * size, all + (at + width) * size, all + end * size, size,
                       comes_before, &scratch);
        }
    VEC_FREE(&scratch);
}

#define VEC_SORT_STABLY(vec, comes_before) \
    sort_stably((vec)->items, (vec)->count, sizeof *(vec)->items, comes_before)
