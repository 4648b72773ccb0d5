/* A hash index over items that live in the caller's array. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct index {
    struct index_entry {
        uint32_t hash, id;
    } * entries;
    size_t count, capacity;
};

/* Whether item `id` equals the key that `context` describes. */
typedef bool index_matches(const void *context, uint32_t id);

/* Returns the id of the matching item, or 0. */
uint32_t index_find(const struct index *index, uint64_t hash, index_matches *matches,
                    const void *context);
/* Adds an id, which is not 0. */
void index_add(struct index *index, uint64_t hash, uint32_t id);
void index_free(struct index *index);

/* A map from any number to a 32-bit value. A zeroed one is empty. */
struct map {
    struct map_entry {
        uint64_t key;
        uint32_t value, used;
    } * entries;
    size_t count, capacity;
};

/* Returns where the key's value is kept, 0 for a new key. The pointer lasts until the next call. */
uint32_t *map_slot(struct map *map, uint64_t key);
/* Returns the key's value, or 0. */
uint32_t map_get(const struct map *map, uint64_t key);
void map_free(struct map *map);

/* Returns the item of a VEC that has this key, and first appends the one given if there is none.
 * `map` holds each key's place, plus one. The pointer lasts until the VEC grows. */
#define VEC_AT_KEY(vec, map, key, ...)         \
    ({                                         \
        uint32_t *place_ = map_slot(map, key); \
        if (!*place_ || !(vec)->items) {       \
            VEC_PUSH(vec, __VA_ARGS__);        \
            *place_ = (vec)->count;            \
        }                                      \
        &(vec)->items[*place_ - 1];            \
    })

/* `hash` may be a plain number if both it and `value` fit in 32 bits. Wider ones can cancel. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    hash = hash << 32 | hash >> 32;
    __uint128_t product = (__uint128_t)(hash ^ value ^ 0x2d358dccaa6c78a5u) * 0x9e3779b97f4a7c15u;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *data, size_t size);
