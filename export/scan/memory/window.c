#include "export/scan/memory/window.h"

#include <sys/uio.h>
#include <unistd.h>

#include "export/proc/optional_call.h"
#include "symbolize/base/memory.h"

enum { BUFFER_BYTES = 256 << 10 }; /* so that it stays in the processor's cache */

/* process_vm_readv copies once, and the file twice. But it pins the pages, and for that the kernel
 * gives the process its own copy of each that it has shared since a fork. A page that has gone
 * since it was listed counts as zeros. */
static void read_pages(const struct window *window, bool are_exclusive)
{
    const struct memory *memory = window->memory;
    size_t bytes = window->range.end - window->range.start, page_bytes = 1u << memory->page_bits;
    struct iovec ours = {window->buffer, bytes}, theirs = {(void *)window->range.start, bytes};
    long got = are_exclusive ? OPTIONAL_CALL(process_vm_readv, memory->thread, (long)&ours, 1,
                                             (long)&theirs, 1, 0)
                             : 0;
    for (size_t done = got > 0 ? (size_t)got : 0;
         done<bytes; done += got> 0 ? (size_t)got : page_bytes) {
        char *to = (char *)window->buffer + done;
        got = pread(memory->fd, to, bytes - done, (off_t)(window->range.start + done));
        if (got <= 0)
            memset(to, 0, page_bytes);
    }
}

static void clear_blanks(const struct window *window)
{
    const range_list *blanks = &window->memory->blanks;
    for (const struct range *blank = ranges_from(blanks, window->range.start);
         blank && blank <= VEC_LAST(blanks) && blank->start < window->range.end; blank++) {
        struct range part = range_within(*blank, window->range);
        memset((char *)window->buffer + (part.start - window->range.start), 0,
               part.end - part.start);
    }
}

static bool is_held(const struct page *page)
{
    return page[0].held_before != page[1].held_before;
}

void window_move(struct window *window, uint64_t address, uint64_t end)
{
    struct memory *memory = window->memory;
    uint64_t page_bytes = 1ull << memory->page_bits, start = address & -page_bytes;
    const struct region *region = memory_region_from(memory, address);
    window->words = NULL;
    window->range = (struct range){start, !region                   ? UINT64_MAX
                                          : region->start > address ? region->start
                                                                    : region->end};
    if (!region || region->start > address || !region->pages || memory->is_late)
        return;
    const struct page *first = &region->pages[(start - region->start) >> memory->page_bits];
    uint64_t stop = start + page_bytes;
    bool are_exclusive = first->is_exclusive;
    for (const struct page *page = first + 1;
         stop < end && stop < region->end && is_held(page) == is_held(first) &&
         (!is_held(first) || stop - start < BUFFER_BYTES);
         page++, stop += page_bytes)
        are_exclusive &= page->is_exclusive;
    window->range.end = stop;
    if (!is_held(first))
        return;
    window->words = window->buffer = window->buffer ? window->buffer : xmalloc(BUFFER_BYTES);
    read_pages(window, are_exclusive);
    clear_blanks(window);
    memory_is_late(memory);
}

void window_free(struct window *window)
{
    free(window->buffer);
    *window = (struct window){.memory = window->memory};
}
