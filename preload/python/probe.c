#include "preload/python/probe.h"

enum { LARGEST_OBJECT_BYTES = 16 << 20, SLOTS_TRIED = 16 };

/* Returns the page's slot, or else where to put it. A walk goes back and forth between a few pages,
 * and two that shared a slot would cost a system call for every frame. */
static uintptr_t *slot_for(struct probe *probe, uintptr_t page)
{
    uintptr_t *slot = NULL;
    for (uintptr_t i = 0; i < SLOTS_TRIED; i++) {
        slot = &probe->pages[(page + i) % PROBE_PAGES];
        if (*slot == page || !*slot)
            break;
    }
    return slot;
}

bool probe_pages(struct probe *probe, uintptr_t address, size_t bytes)
{
    if (address < SMALLEST_PAGE_BYTES || bytes > LARGEST_OBJECT_BYTES || address + bytes <= address)
        return false;
    uintptr_t last = (address + bytes - 1) / SMALLEST_PAGE_BYTES;
    for (uintptr_t page = address / SMALLEST_PAGE_BYTES; page <= last; page++) {
        uintptr_t *known = slot_for(probe, page);
        if (*known != page && !unwind_page_readable(page * SMALLEST_PAGE_BYTES))
            return false;
        *known = page;
    }
    return true;
}
