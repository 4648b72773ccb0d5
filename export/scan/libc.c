#include "export/scan/libc.h"

enum { LIBC_VARIABLES_BYTES = 128 << 10 }; /* more than it has; other memory may follow them */

struct range libc_variables(const struct memory *memory, const struct scan_guide *guide)
{
    const struct region *region = memory_region_at(memory, (uintptr_t)guide->streams);
    if (!region)
        return (struct range){0};
    bool goes_on = region < VEC_LAST(&memory->regions) && region[1].kind == REGION_VARIABLES;
    uint64_t end = region[goes_on].end, most = region->start + LIBC_VARIABLES_BYTES;
    return (struct range){region->start, end < most ? end : most};
}
