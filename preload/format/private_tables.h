/* The library's private tables, as the scan for unreachable blocks reads them from another process.
 * Raise PRIVATE_TABLES_VERSION with any change. */
#pragma once

#include <stddef.h>

#include "preload/format/ref.h"
#include <stdbool.h>

enum { PRIVATE_TABLES_VERSION = 10 };

/* Where they are. A process's record has its address. */
struct scan_guide {
    uint64_t version;
    /* Each is the address of a pointer, which is NULL until its table is needed. */
    const void *blocks, *shadow, *descriptors, *mappings, *bounds;
    const void *own_mappings; /* OWN_MAPPINGS of them, which a fork wipes */
    const void *streams;      /* the head of libc's list */
    /* Leads to a pointer to the first thread's state, in which these are offsets. */
    const void *threads;
    size_t next_thread, thread_handle, thread_argument, thread_signal_stack, thread_stopped_at;
    size_t thread_own_stack; /* a stack_t */
    size_t thread_tid;
    const struct thread_locals *allocators_locals;
};

/* Where a module's thread-local variables are, from each thread's handle. */
struct thread_locals {
    ptrdiff_t offset;
    size_t bytes;
};

/* The library lists its first few hundred mappings. A start of 0 marks a free place. */
enum { OWN_MAPPINGS = 256 };

struct own_mapping {
    _Atomic uintptr_t start, end;
};

/* The exiting thread, as it was when the program called exit. */
struct exit_frame {
    uint64_t stack_pointer, registers[33];
};

/* ---- Tracked blocks: a hash table in shards ---- */

enum { BLOCK_SHARDS = 16, BLOCK_ADDRESS_BITS = 48, BLOCK_EXACT = 0 };

struct block {
    uint64_t bytes;
    ref row;
    uint32_t samples; /* how many sampling points fell on it, or BLOCK_EXACT */
};

/* Without an address it is free, and without a row it is no tracked block. */
struct block_entry {
    uint64_t address : BLOCK_ADDRESS_BITS, samples : 2, flagged : 1, high_bytes : 13;
    uint32_t low_bytes;
    ref row;
};

static inline struct block block_of_entry(const struct block_entry *entry)
{
    return (struct block){(uint64_t)entry->high_bytes << 32 | entry->low_bytes, entry->row,
                          entry->samples};
}

/* Open addressing. */
struct block_shard {
    _Alignas(LINE_BYTES) _Atomic uint32_t lock;
    struct block_entry *entries;
    size_t mask, count;
};

/* What a block stands for. Blocks count COUNT_UNIT each. */
struct weight {
    uint64_t bytes, count;
};

enum { COUNT_UNIT = 256 };

static inline struct weight block_weight(struct block block, uint64_t sample_interval_bytes)
{
    if (block.samples == BLOCK_EXACT)
        return (struct weight){block.bytes, COUNT_UNIT};
    uint64_t bytes = block.samples * sample_interval_bytes, size = block.bytes ? block.bytes : 1;
    return (struct weight){bytes, (bytes * COUNT_UNIT + size / 2) / size};
}

/* ---- Exact mode's small blocks: a word for each granule of the heap ---- */

enum {
    SHADOW_GRANULE_BITS = 5,
    SHADOW_REGION_BITS = 22,
    SHADOW_REGION_WORDS = 1 << (SHADOW_REGION_BITS - SHADOW_GRANULE_BITS),
    SHADOW_REGIONS = 1 << 13,
};

struct shadow_region {
    _Atomic uintptr_t number; /* plus one; set after `words` */
    void *_Atomic words;
};

/* A word is a row, this flag, a size and the address's place in its granule; 0 is free. */
#define SHADOW_FLAG (1u << 31)

static inline struct block block_of_shadow_word(uint64_t word)
{
    return (struct block){word % SHADOW_FLAG >> SHADOW_GRANULE_BITS, word >> 32, BLOCK_EXACT};
}

/* ---- Descriptors ---- */

enum { DESCRIPTOR_PAGE_ENTRIES = 512, DESCRIPTOR_PAGES = 2048 };

/* A state is a path, under the row that opened it, under whether `open_files` counts it. */
#define DESCRIPTOR_COUNTED (1ull << 63)

static inline ref descriptor_row(uint64_t state)
{
    return (state & ~DESCRIPTOR_COUNTED) >> 32;
}

struct descriptor {
    _Atomic uint64_t state;
    _Atomic ref open_file;     /* its ROW_OPEN_FILE, once a traced call has returned this number */
    _Atomic uint8_t kind;      /* as far as the kernel has told it, or else FILE_UNKNOWN */
    _Atomic uint16_t use_step; /* when that row last heard of a use */
    _Atomic uint32_t channel;  /* see io/channels.h */
};

struct descriptors {
    _Atomic ref folder;
    _Atomic uint64_t folder_time;
    struct descriptor first_page[DESCRIPTOR_PAGE_ENTRIES];
    void *_Atomic pages[DESCRIPTOR_PAGES];
};

/* ---- Mappings ---- */

struct mapping {
    uintptr_t start, end;
    ref path, row;
    bool is_placed; /* the program chose its address, and so may find it without a pointer */
};

enum { MAPPING_PAGE_ITEMS = 32 };

struct mapping_page {
    size_t count;
    struct mapping_page *next_spare;
    struct mapping items[MAPPING_PAGE_ITEMS];
};

struct mapping_shelf {
    uintptr_t lowest_start;
    struct mapping_page *page; /* never empty */
};

/* Disjoint, and highest first: the kernel hands out falling addresses, so most are appended. */
struct mappings {
    _Atomic uint32_t lock;
    uint64_t holder_signals;
    struct mapping_shelf *shelves;
    size_t count, capacity;
    struct mapping_page *spare;
};
