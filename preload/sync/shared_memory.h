/* The memory that this process shares with others, so that a lock in it has one key in all of
 * them, wherever each has mapped it. All of this is lock-free. */
#pragma once

#include <sys/types.h>

#include "preload/base/sys.h"

/* Call these after the real call has succeeded. `fd` is -1 for no file. */
void shared_memory_mapped(const void *address, size_t bytes, int fd, off_t offset);
void shared_memory_attached(const void *address, int segment);
void shared_memory_moved(const void *old, size_t old_bytes, const void *address, size_t bytes);

/* Call it before the real call frees the range for other threads. */
void shared_memory_unmapping(const void *address, size_t bytes);

extern _Atomic uint32_t shared_memory_ranges __attribute__((visibility("hidden")));
uintptr_t shared_memory_search(uintptr_t address);

/* Returns a key with SHARED_LOCK set, or the address itself if it is not in shared memory. */
static inline uintptr_t shared_memory_key(const volatile void *address)
{
    return LOAD(&shared_memory_ranges) ? shared_memory_search((uintptr_t)address)
                                       : (uintptr_t)address;
}
