/* A copy of the memory in which another process could keep pointers. Reading it never stops the
 * process, and only pages that it has in memory or swap are read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "symbolize/base/vec.h"

/* An address range, without its end. */
struct range {
    uint64_t start, end;
};

enum region_kind {
    REGION_OTHER,
    REGION_VARIABLES, /* of a module */
    REGION_BRK,
    REGION_STACK, /* a thread's, once that is known */
    REGION_OURS,  /* the recording, or the library's tables */
};

/* One of the kernel's mappings. */
struct region {
    uint64_t start, end;
    uint64_t rss_bytes, wanted_bytes; /* the second is about what we would copy */
    enum region_kind kind;
    bool is_shared, is_anonymous, is_executable;
    char *module;          /* the path, for variables */
    uint64_t inode;        /* of that file */
    uint64_t module_start; /* of that file's first mapping */
    bool is_fixed;         /* that file is an executable that is not position-independent */
    /* For each page, and for the end: how many pages precede it in the copy. NULL if none is. */
    uint32_t *before;
    uint32_t *first_node; /* the same for the graph's nodes; see graph.c */
};

struct memory {
    pid_t thread; /* by which /proc shows the process */
    int fd;
    unsigned page_bits;
    bool maps_recording;
    VEC(struct region) regions; /* by address */
    char *copy;
    uint64_t copy_bytes;
};

/* Lists the regions. Returns false if the process is gone, or may not be read. Close it anyway. */
bool memory_open(struct memory *memory, pid_t pid);
void memory_close(struct memory *memory);

/* About how many bytes memory_copy would have to read. */
uint64_t memory_bytes_to_read(const struct memory *memory);

/* Returns false if there is no room for it. */
bool memory_copy(struct memory *memory);

/* Reads from the process itself. Returns false unless it gets it all. */
bool memory_fetch(const struct memory *memory, uint64_t address, void *to, size_t bytes);

/* Returns NULL for an address that is not mapped. */
struct region *memory_region_at(const struct memory *memory, uint64_t address);

/* Where an address in the region is in the copy, up to the end of its page; or NULL. */
static inline uint64_t *memory_in_region(const struct memory *memory, const struct region *region,
                                         uint64_t address)
{
    uint64_t offset = address - region->start, page = offset >> memory->page_bits;
    if (!region->before || region->before[page] == region->before[page + 1])
        return NULL;
    return (uint64_t *)(memory->copy + ((region->before[page] - page) << memory->page_bits) +
                        (offset & -sizeof(uint64_t)));
}

uint64_t *memory_at(const struct memory *memory, uint64_t address);

/* An aligned word of the copy; 0 where there is none. */
static inline uint64_t memory_word(const struct memory *memory, uint64_t address)
{
    const uint64_t *word = memory_at(memory, address);
    return word ? *word : 0;
}

/* How much of a range within one region was copied. */
uint64_t memory_bytes_held(const struct memory *memory, const struct region *region,
                           struct range range);

/* The next stretch of copied words in a range within one region. It moves `range->start` past them,
 * and returns their number, or 0 at the end. */
size_t memory_next_words(const struct memory *memory, const struct region *region,
                         struct range *range, uint64_t **words);
