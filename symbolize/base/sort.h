/* A stable sort that is linear on items which are nearly in order, as a thread's events are. qsort
 * need not be stable, takes three times the instructions on those, and may copy all the items. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#include "symbolize/base/memory.h"

typedef bool comes_before_function(const void *a, const void *b);

/* Merges two sorted neighbours. Only the items that are out of place move. */
static inline __attribute__((always_inline)) void sort_merge(char *first, char *middle,
                                                             const char *end, size_t size,
                                                             comes_before_function *comes_before,
                                                             char *scratch)
{
    char *at = middle;
    while (at > first && comes_before(middle, at - size))
        at -= size;
    const char *left = memcpy(scratch, at, middle - at), *left_end = left + (middle - at);
    for (const char *right = middle; left < left_end; at += size) {
        const char **taken = right < end && comes_before(right, left) ? &right : &left;
        memcpy(at, *taken, size);
        *taken += size;
    }
}

/* It touches memory for half of the items at most. */
static inline __attribute__((always_inline)) void
sort_stably(void *items, size_t count, size_t size, comes_before_function *comes_before)
{
    char *scratch = NULL;
    /* The pairs are counted from the end, so that the left one of each is never the longer. */
    for (size_t width = 1; width < count; width *= 2)
        for (size_t end = count, first; end > width; end = first) {
            char *middle = (char *)items + (end - width) * size;
            first = end > 2 * width ? end - 2 * width : 0;
            if (!comes_before(middle, middle - size))
                continue;
            scratch = scratch ? scratch : xmalloc(count / 2 * size);
            sort_merge((char *)items + first * size, middle, middle + width * size, size,
                       comes_before, scratch);
        }
    free(scratch);
}

#define VEC_SORT_STABLY(vec, comes_before) \
    sort_stably((vec)->items, (vec)->count, sizeof *(vec)->items, comes_before)
