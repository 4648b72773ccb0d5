#include "preload/memory/fresh_blocks.h"

#include "preload/base/private.h"

/* The size that precedes a block says so. Under any allocator that word can be read if it is in the
 * block's own page. */
static bool is_mapped(uintptr_t address, uint64_t bytes)
{
    enum { SMALLEST_PAGE_BYTES = 4096, FLAG_BITS = 7, IS_MAPPED = 2 };
    size_t size = address % SMALLEST_PAGE_BYTES >= sizeof size ? ((const size_t *)address)[-1] : 0;
    return (size & FLAG_BITS) == IS_MAPPED && size - bytes <= 2ul * LARGEST_PAGE_BYTES;
}

static uint32_t units_of(uint64_t bytes)
{
    return (bytes + FRESH_UNIT_BYTES / 2) / FRESH_UNIT_BYTES;
}

void fresh_blocks_add(struct heap_row *row, uintptr_t address, uint64_t bytes)
{
    if (is_mapped(address, bytes))
        row->fresh_units += units_of(bytes);
}

void fresh_blocks_resize(struct heap_row *old_row, uint64_t old_bytes, uintptr_t address,
                         uint64_t bytes)
{
    uint32_t kept = units_of(old_bytes < bytes ? old_bytes : bytes), units = old_row->fresh_units;
    if (bytes >= MIN_FRESH_BYTES && units >= kept && is_mapped(address, bytes))
        atomic_compare_exchange_strong(&old_row->fresh_units, &units, units - kept);
}
