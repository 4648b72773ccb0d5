/* The bounds: where each block of an allocator other than glibc's starts, how long it is, and which
 * pages that allocator owns. The library keeps them, and the scan reads them from another process.
 * Raise PRIVATE_TABLES_VERSION with any change. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    BOUNDS_REGION_BITS = 26,
    BOUNDS_REGIONS = 1 << 13,
    BOUNDS_GRANULE_BYTES = 16,
    BOUNDS_PAGE_BITS = 12,
    BOUNDS_PAGES = 1 << (BOUNDS_REGION_BITS - BOUNDS_PAGE_BITS),
    BOUNDS_WORD_BYTES = 8,
    BOUNDS_MARKS = (1 << BOUNDS_REGION_BITS) / BOUNDS_WORD_BYTES,
    BOUNDS_PLANE_MARKS = 1 << 15,
    /* An allocator may give the pages of a larger block back to the kernel as it frees it. */
    BOUNDS_MOST_KEPT_BYTES = 1 << 20,
    BOUNDS_MOVES = 256,
};

/* A mark is 0 where no block starts. A small block's mark is one more than its size in words. A
 * large block's size is in the marks of its next granules, lowest digit first. Digits stay after a
 * free. */
enum {
    MARK_LARGEST_SMALL = 124,
    MARK_SMALL_RESIZING = 125, /* in a call of realloc, which may have freed it already */
    MARK_LARGE_RESIZING = 126,
    MARK_LARGE = 127,
    MARK_DIGIT_BITS = 6,
    MARK_MORE_DIGITS = 1 << MARK_DIGIT_BITS, /* this and the next are flags of a digit */
    MARK_DIGIT = 128,
    BOUNDS_SMALL_BYTES = (MARK_LARGEST_SMALL - 1) * BOUNDS_WORD_BYTES,
};

/* Whether it is that of a block which is in no call of realloc. */
static inline bool bounds_is_settled(uint8_t mark)
{
    return mark && (mark <= MARK_LARGEST_SMALL || mark == MARK_LARGE);
}

/* For one region of the address space. Only the parts that are used take memory. */
struct bounds_map {
    uint8_t marks[BOUNDS_MARKS];
    uint8_t owns_page[BOUNDS_PAGES];
    /* The scan needs none of these. */
    uint32_t owned_pages;
    bool has_given_memory; /* the program gave it to the allocator, so we never see it go */
    struct bounds_map *next_spare;
};

/* Each word has a mark, since the smallest blocks can start at any. But most blocks start at a
 * granule, so the marks of even words and of odd ones lie in planes that take turns, and most pages
 * of the odd planes are never touched. Take the result modulo BOUNDS_MARKS. */
static inline uint64_t bounds_mark_number(uint64_t address)
{
    uint64_t word = address / BOUNDS_WORD_BYTES;
#ifdef __x86_64__ /* compilers need five instructions for it */
    __asm__("rorw %w0" : "+r"(word) : : "cc");
    return word;
#else
    uint16_t low = word;
    return word - low + (uint16_t)(low >> 1 | low * BOUNDS_PLANE_MARKS);
#endif
}

/* A call of realloc for more than BOUNDS_MOST_KEPT_BYTES. The old block may be gone before the new
 * one has its mark, so this says what the new one is like. */
struct bounds_move {
    uintptr_t old;       /* 0 marks a free place */
    uint64_t bytes;      /* that were asked for */
    uint64_t first_word; /* 0 if it is not known */
};

/* The regions in use, with open addressing. A region's key is the complement of its number, so that
 * no key is 0. */
struct bounds_table {
    uintptr_t keys[BOUNDS_REGIONS]; /* set after the map */
    struct bounds_map *maps[BOUNDS_REGIONS];
    struct bounds_move moves[BOUNDS_MOVES];
};

/* A flag of a key: the allocator owns all of the region, and no block has started in it yet. */
#define KEY_WITHOUT_MAP ((uintptr_t)1 << 63)
/* In place of a key: a search goes on past it. */
#define KEY_VACATED ((uintptr_t)1 << 62)

static inline uintptr_t bounds_key(uintptr_t address)
{
    return ~address >> BOUNDS_REGION_BITS;
}

static inline uintptr_t bounds_region_start(uintptr_t key)
{
    return ~key << BOUNDS_REGION_BITS;
}
