#include "preload/format/stack_table.h"

#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t frame)
{
    hash = (hash ^ frame) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 32;
}

/* Two strands, which the processor works on at once. */
uint64_t stack_hash(const uint64_t *frames, size_t depth, bool truncated)
{
    uint64_t even = 2 * depth + truncated, odd = depth % 2 ? frames[depth - 1] : 0;
    for (size_t i = 0; i + 1 < depth; i += 2) {
        even = mix(even, frames[i]);
        odd = mix(odd + 1, frames[i + 1]);
    }
    return mix(mix(even, 0), odd);
}

static uint32_t search(const struct stack_store *store, uint32_t handle,
                       const struct stack_record *wanted, const uint64_t *frames)
{
    size_t frame_bytes = wanted->depth * sizeof *frames;
    for (unsigned length = 0; handle && length < STACK_CHAIN_LIMIT; length++) {
        const struct stack_record *other = store->find(handle, sizeof *other);
        if (!other || !(other->chain_bits & wanted->chain_bits))
            break;
        if (other->hash == wanted->hash && other->depth == wanted->depth &&
            other->truncated == wanted->truncated &&
            store->find(handle, sizeof *other + frame_bytes) &&
            memcmp(other->frames, frames, frame_bytes) == 0)
            return handle;
        handle = other->next;
    }
    return 0;
}

uint32_t stack_table_intern(struct stack_table *table, const struct stack_store *store,
                            const uint64_t *frames, size_t depth, bool truncated)
{
    uint64_t hash = stack_hash(frames, depth, truncated);
    struct stack_record wanted = {.hash = hash >> 32,
                                  .depth = depth,
                                  .truncated = truncated,
                                  .chain_bits = 1u << (hash >> 59)};
    _Atomic uint32_t *bucket = &table->buckets[hash % STACK_BUCKETS];
    uint32_t head = atomic_load_explicit(bucket, memory_order_acquire);
    uint32_t handle = search(store, head, &wanted, frames);
    if (handle)
        return handle;
    const struct stack_record *top = head ? store->find(head, sizeof *top) : NULL;
    _Atomic uint32_t *place =
        top && top->chain_length >= STACK_CHAIN_LIMIT && store->place_of_unhashed
            ? store->place_of_unhashed(hash)
            : NULL;
    if (place && (handle = search(store, *place, &wanted, frames)))
        return handle | STACK_UNHASHED;
    struct stack_record *record = store->allocate(sizeof *record + depth * sizeof *frames, &handle);
    if (!record)
        return 0;
    *record = wanted;
    memcpy(record->frames, frames, depth * sizeof *frames);
    if (place)
        *place = handle;
    do {
        const struct stack_record *first = head ? store->find(head, sizeof *first) : NULL;
        if (first && first->chain_length >= STACK_CHAIN_LIMIT)
            return handle | STACK_UNHASHED;
        record->next = head;
        record->chain_length = first ? first->chain_length + 1 : 1;
        record->chain_bits = wanted.chain_bits | (first ? first->chain_bits : 0);
    } while (!atomic_compare_exchange_weak(bucket, &head, handle));
    return handle;
}
