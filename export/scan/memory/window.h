/* Reads another process's memory a piece at a time. That never stops the process, and never makes
 * the kernel give it a page: one that it does not hold counts as zeros. */
#pragma once

#include "export/scan/memory/memory.h"

/* Start it zeroed but for `memory`. */
struct window {
    struct memory *memory;
    struct range range; /* whole pages */
    uint64_t *words;    /* of that range, or NULL if they are all zero */
    uint64_t *buffer;
};

/* Moves it onto an address. It reads ahead, but not past the page that holds `end`. */
void window_move(struct window *window, uint64_t address, uint64_t end);

/* The aligned word at an address. `end` is as for window_move. */
static inline uint64_t window_word(struct window *window, uint64_t address, uint64_t end)
{
    if (!range_has(window->range, address))
        window_move(window, address, end);
    return window->words ? window->words[(address - window->range.start) / sizeof address] : 0;
}

/* Takes the next words of `left`, passing over the pages that are not held. Returns their number,
 * or 0 at the end. They end where `left` now starts, and last until the window moves. */
static inline size_t window_next_words(struct window *window, struct range *left, uint64_t end,
                                       const uint64_t **words)
{
    for (uint64_t start; (start = left->start & -sizeof start) + sizeof start <= left->end;) {
        if (!range_has(window->range, start))
            window_move(window, start, end);
        left->start = left->end < window->range.end ? left->end & -sizeof start : window->range.end;
        if (window->words) {
            *words = window->words + (start - window->range.start) / sizeof start;
            return (left->start - start) / sizeof start;
        }
    }
    return 0;
}

/* What it shows next is read anew. */
static inline void window_forget(struct window *window)
{
    window->range = (struct range){0};
}

void window_free(struct window *window);
