#include "symbolize/base/vec.h"

#include <stdint.h>

#include "symbolize/base/memory.h"

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes)
{
    /* A limit on memory also counts the part that is not used yet. */
    enum { LARGE_BYTES = 2 << 20, LARGE_STEP_FRACTION = 4, FIRST_CAPACITY = 8 };
    size_t step =
        *capacity * item_bytes < LARGE_BYTES ? *capacity : *capacity / LARGE_STEP_FRACTION;
    size_t grown = *capacity ? *capacity + step : FIRST_CAPACITY, bytes;
    *capacity = grown > needed ? grown : needed;
    if (__builtin_mul_overflow(*capacity, item_bytes, &bytes))
        xmalloc_failed(SIZE_MAX);
    return xrealloc(items, bytes);
}
