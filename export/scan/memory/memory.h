/* The memory of another process: its mappings, and which of their pages could hold pointers. Those
 * are the pages that it has written, and has in memory or swap. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "export/scan/memory/ranges.h"

typedef VEC(uint64_t) word_list;

enum region_kind {
    REGION_OTHER,
    REGION_VARIABLES, /* of a module */
    REGION_BRK,
    REGION_STACK, /* the main thread's */
    REGION_OURS,  /* the recording, or the library's tables */
};

/* One of the kernel's mappings. */
struct region {
    uint64_t start, end;
    uint64_t rss_bytes, wanted_bytes; /* the second is about what we would read */
    enum region_kind kind;
    bool is_shared, is_anonymous, is_writable, is_executable;
    char *module;          /* the path, for variables */
    uint64_t inode;        /* of that file */
    uint64_t module_start; /* of that file's first mapping */
    bool is_fixed;         /* that file is an executable that is not position-independent */
    /* NULL if no page is held. Otherwise, for each page and for the end: */
    struct page {
        uint32_t held_before : 31, is_exclusive : 1; /* no other process has it */
    } * pages;
};

struct memory {
    pid_t thread; /* by which /proc shows the process */
    int fd;
    unsigned page_bits;
    bool maps_recording;
    VEC(struct region) regions; /* by address */
    range_list blanks;          /* merged; what windows are to show as zeros */
    uint64_t deadline_ns;       /* in our processor time; 0 for none */
    bool is_late;
};

/* Lists the regions. Returns false if the process is gone, or may not be read. Close it anyway. */
bool memory_open(struct memory *memory, pid_t pid);
void memory_close(struct memory *memory);

/* About how many bytes a scan has to read. */
uint64_t memory_bytes_to_read(const struct memory *memory);

/* Fills in each region's `pages`. */
void memory_find_pages(struct memory *memory);

/* Looks at the clock. Once this is true, all long steps of a scan end early. */
bool memory_is_late(struct memory *memory);

/* Reads from the process itself. Returns false unless it gets it all. */
bool memory_fetch(const struct memory *memory, uint64_t address, void *to, size_t bytes);

/* Returns NULL for an address that is not mapped. */
struct region *memory_region_at(const struct memory *memory, uint64_t address);

/* The first region that ends past an address, or NULL. */
struct region *memory_region_from(const struct memory *memory, uint64_t address);

/* An aligned word, or 0 if it cannot be read. It takes a system call: windows read in bulk. */
uint64_t memory_word(const struct memory *memory, uint64_t address);

/* How much of a range is in pages that could hold pointers. */
uint64_t memory_bytes_held(const struct memory *memory, struct range range);

/* How much of a range is in memory. Where that is a file's, only the region's share is known. */
uint64_t memory_bytes_touched(const struct memory *memory, struct range range);
