#include "preload/stacks/stack_cache.h"

/* A cache may always grow to the first, and by the second for each row that its thread owns.
 * Beyond that, all of a process's threads together may have the third. */
enum { THREAD_CACHE_ENTRIES = 1024, CACHE_ENTRIES_PER_ROW = 4, PROCESS_CACHE_ENTRIES = 1 << 19 };

/* A cache that may not grow starts afresh. Its stacks keep their ids. A script can make new code
 * without end, and so new keys for the same stacks. */
struct cache_entry *stack_cache_add(struct thread *thread, uint64_t key, ref id)
{
    struct cache *cache = &thread->stacks;
    size_t entries = cache->mask + 1;
    if (cache_is_full(cache) && (!single_threaded() || thread->script) &&
        entries >= THREAD_CACHE_ENTRIES + CACHE_ENTRIES_PER_ROW * thread->rows.count) {
        if (LOAD(&tracer.cached_stacks) + entries <= PROCESS_CACHE_ENTRIES)
            tracer.cached_stacks += entries;
        else
            cache_reset(cache);
    }
    return cache_add(cache, (struct cache_entry){.key = key, .first = id});
}
