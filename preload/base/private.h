/* The library's own memory. All of it is zeroed, and a forked child finds it zeroed again: that is
 * how the child learns that it is new, however it was made. Lock-free and async-signal-safe. */
#pragma once

#include "preload/base/compiler.h"
#include "preload/format/private_tables.h"
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The largest page of any supported processor, for memory that must fill its pages. */
#ifdef __x86_64__
enum { LARGEST_PAGE_BYTES = 4096 };
#else
enum { LARGEST_PAGE_BYTES = 65536 };
#endif

/* Arranges the wiping, of `statics` too, which must be whole pages of .bss. Their first word must
 * be set while they are in use. */
void private_start(void *statics, size_t bytes);

/* Wipes by hand, in a child that we saw being forked, where the kernel could not. */
void private_after_fork(void);

/* Between these two, a forked child finds none of it zeroed. Several threads may be between them.
 * Call both with signals blocked, and the second in the child too. */
void private_pause_wiping(void);
void private_resume_wiping(bool is_child);

/* Returns memory aligned to a cache line, or NULL. */
void *private_allocate(size_t bytes);

/* The same, at less cost for a table that will soon be used all over. */
void *private_allocate_dense(size_t bytes);

enum { PRIVATE_LARGE_BYTES = 64 << 10 };

/* Gives back a large block. A small one is never used again, so its owner should grow
 * by doubling. */
void private_free(void *block, size_t bytes);

/* The exception: a mapping that a forked child finds unchanged. Returns NULL on failure. */
void *private_map_inherited(size_t bytes);
void private_unmap_inherited(void *start, size_t bytes);

/* Maps room for many later allocations, while system calls are still safe. */
void private_stock_up(void);

/* If one of our mappings starts at the address, returns its end; else the address. */
uintptr_t private_end_of_mapping(uintptr_t address);

/* Keeps later allocations clear of mlockall(MCL_FUTURE), and of its limit. */
void private_avoid_locks(void);

void *private_create(void *_Atomic *place, size_t bytes);

/* Returns the block that `place` points to, which the first caller allocates, or NULL. */
static inline void *private_get(void *_Atomic *place, size_t bytes)
{
    void *block = atomic_load_explicit(place, memory_order_acquire);
    return block ? block : private_create(place, bytes);
}

/* For the scan, to tell our memory from what the program has marked to be wiped. */
extern struct own_mapping private_wiped[OWN_MAPPINGS] HIDDEN;
