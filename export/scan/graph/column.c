#include "export/scan/graph/column.h"

#include <sys/mman.h>

#include "export/proc/optional_call.h"
#include "symbolize/base/memory.h"

enum { STEP_BYTES = 256 << 10, HUGE_PAGE_BYTES = 2 << 20 };

static size_t mapped_bytes(size_t bytes)
{
    size_t step = bytes > HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : STEP_BYTES;
    return (bytes + step - 1) / step * step;
}

void *column_resize(void *items, size_t *capacity, size_t wanted, size_t item_bytes)
{
    size_t old_bytes = mapped_bytes(*capacity * item_bytes);
    size_t bytes = mapped_bytes(wanted * item_bytes);
    *capacity = bytes / item_bytes;
    if (!bytes) {
        if (items)
            munmap(items, old_bytes);
        return NULL;
    }
    items = items ? mremap(items, old_bytes, bytes, MREMAP_MAYMOVE)
                  : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (items == MAP_FAILED)
        xmalloc_failed(bytes);
    if (bytes > HUGE_PAGE_BYTES && old_bytes <= HUGE_PAGE_BYTES)
        OPTIONAL_CALL(madvise, (long)items, (long)bytes, MADV_HUGEPAGE);
    return items;
}
