#include "symbolize/base/vec.h"

#include <stdint.h>

#include "symbolize/base/memory.h"

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes)
{
    size_t doubled = *capacity ? 2 * *capacity : 8, bytes;
    *capacity = doubled > needed ? doubled : needed;
    if (__builtin_mul_overflow(*capacity, item_bytes, &bytes))
        xmalloc_failed(SIZE_MAX);
    return xrealloc(items, bytes);
}
