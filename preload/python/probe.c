#include "preload/python/probe.h"

enum { SMALLEST_PAGE_BYTES = 4096, LARGEST_OBJECT_BYTES = 16 << 20 };

bool probe_pages(struct probe *probe, uintptr_t address, size_t bytes)
{
    if (address < SMALLEST_PAGE_BYTES || bytes > LARGEST_OBJECT_BYTES || address + bytes <= address)
        return false;
    uintptr_t last = (address + bytes - 1) / SMALLEST_PAGE_BYTES;
    for (uintptr_t page = address / SMALLEST_PAGE_BYTES; page <= last; page++) {
        uintptr_t *known = &probe->pages[page % PROBE_PAGES];
        if (*known != page && !unwind_page_readable(page * SMALLEST_PAGE_BYTES))
            return false;
        *known = page;
    }
    return true;
}
