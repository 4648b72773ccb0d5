#include "symbolize/base/index.h"

#include <stdlib.h>

#include "symbolize/base/memory.h"

enum { FIRST_CAPACITY = 64 };

uint32_t index_find(const struct index *index, uint64_t hash, index_matches *matches,
                    const void *context)
{
    if (!index->capacity)
        return 0;
    size_t mask = index->capacity - 1;
    for (size_t at = (uint32_t)hash & mask; index->entries[at].id; at = (at + 1) & mask)
        if (index->entries[at].hash == (uint32_t)hash && matches(context, index->entries[at].id))
            return index->entries[at].id;
    return 0;
}

static void index_place(struct index *index, struct index_entry entry)
{
    size_t mask = index->capacity - 1, at = entry.hash & mask;
    while (index->entries[at].id)
        at = (at + 1) & mask;
    index->entries[at] = entry;
}

void index_add(struct index *index, uint64_t hash, uint32_t id)
{
    if (2 * index->count >= index->capacity) {
        struct index old = *index;
        index->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
        index->entries = xcalloc(index->capacity, sizeof *index->entries);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.entries[i].id)
                index_place(index, old.entries[i]);
        free(old.entries);
    }
    index_place(index, (struct index_entry){(uint32_t)hash, id});
    index->count++;
}

void index_free(struct index *index)
{
    free(index->entries);
    *index = (struct index){0};
}

static struct map_entry *map_probe(const struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1, at = hash_mix(0, key) & mask;
    while (map->entries[at].used && map->entries[at].key != key)
        at = (at + 1) & mask;
    return &map->entries[at];
}

uint32_t *map_slot(struct map *map, uint64_t key)
{
    if (2 * map->count >= map->capacity) {
        struct map old = *map;
        map->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
        map->entries = xcalloc(map->capacity, sizeof *map->entries);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.entries[i].used)
                *map_probe(map, old.entries[i].key) = old.entries[i];
        free(old.entries);
    }
    struct map_entry *entry = map_probe(map, key);
    if (!entry->used) {
        *entry = (struct map_entry){.key = key, .used = 1};
        map->count++;
    }
    return &entry->value;
}

uint32_t map_get(const struct map *map, uint64_t key)
{
    return map->capacity ? map_probe(map, key)->value : 0;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

uint64_t hash_bytes(const void *data, size_t size)
{
    const char *bytes = data;
    uint64_t hash = hash_mix(0, size), word;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | (unsigned char)*bytes++;
    return hash_mix(hash, word);
}
