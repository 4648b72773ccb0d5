#include "preload/base/cache.h"

#include <string.h>

#include "preload/base/private.h"

static size_t bytes_of(const struct cache *cache)
{
    return (cache->mask + 1) * sizeof *cache->entries;
}

void cache_reset(struct cache *cache)
{
    if (cache->entries) {
        memset(cache->entries, 0, bytes_of(cache));
    } else {
        cache->entries = cache->first_entries;
        cache->mask = CACHE_FIRST_ENTRIES - 1;
    }
    cache->count = 0;
}

static struct cache_entry *place(struct cache_entry *entries, size_t mask, struct cache_entry entry)
{
    size_t i = entry.key & mask;
    while (entries[i].key)
        i = (i + 1) & mask;
    entries[i] = entry;
    return &entries[i];
}

static void grow(struct cache *cache)
{
    size_t bytes = bytes_of(cache), mask = 2 * cache->mask + 1;
    struct cache_entry *old = cache->entries, *entries = private_allocate_dense(2 * bytes);
    if (!entries) {
        cache_reset(cache);
        return;
    }
    for (size_t i = 0; i <= cache->mask; i++)
        if (old[i].key)
            place(entries, mask, old[i]);
    /* In this order the cache is usable wherever a signal handler jumps out of it. */
    cache->entries = entries;
    SIGNAL_FENCE();
    cache->mask = mask;
    private_free(old, bytes);
}

struct cache_entry *cache_add(struct cache *cache, struct cache_entry entry)
{
    if (cache_is_full(cache))
        grow(cache);
    cache->count++;
    return place(cache->entries, cache->mask, entry);
}
