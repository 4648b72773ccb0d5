/* A growing map, for one thread, from a well-mixed key to two numbers. When memory runs out it
 * forgets old entries instead of failing. */
#pragma once

#include "preload/base/sys.h"

enum { CACHE_FIRST_ENTRIES = 64 };

struct cache_entry {
    uint64_t key; /* 0 when free */
    union {
        struct {
            uint32_t first, second;
        };
        double real;
    };
};

struct cache {
    struct cache_entry *entries;
    size_t mask, count;
    struct cache_entry first_entries[CACHE_FIRST_ENTRIES];
};

static inline uint64_t key_mix(uint64_t key, uint64_t value)
{
    __uint128_t product = (__uint128_t)(key ^ value ^ 0xa0761d6478bd642fu) * 0x9e3779b97f4a7c15u;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Empties a zeroed or used cache. */
void cache_reset(struct cache *cache);

/* Returns the key's entry, or NULL. An entry stays in place until the next cache_add. */
static inline struct cache_entry *cache_find(const struct cache *cache, uint64_t key)
{
    for (size_t i = key & cache->mask;; i = (i + 1) & cache->mask) {
        struct cache_entry *entry = &cache->entries[i];
        if (LIKELY(entry->key == key))
            return entry;
        if (!entry->key)
            return NULL;
    }
}

/* Whether the next cache_add would make it grow. */
static inline bool cache_is_full(const struct cache *cache)
{
    return cache->count > cache->mask / 2;
}

/* Adds a key that is not there yet. */
struct cache_entry *cache_add(struct cache *cache, struct cache_entry entry);
