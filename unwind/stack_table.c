#include "unwind/stack_table.h"

#include <string.h>

uint64_t stack_hash(const uint64_t *frames, size_t depth, bool truncated)
{
    uint64_t hash = 2 * depth + truncated;
    for (size_t i = 0; i < depth; i++) {
        hash = (hash ^ frames[i]) * 0x9e3779b97f4a7c15u;
        hash ^= hash >> 32;
    }
    return hash;
}

uint32_t stack_table_intern(struct stack_table *table, const struct stack_store *store,
                            const uint64_t *frames, size_t depth, bool truncated)
{
    uint64_t hash = stack_hash(frames, depth, truncated);
    uint32_t tag = (uint32_t)(hash >> 32);
    size_t frame_bytes = depth * sizeof *frames, bytes = sizeof(struct stack_record) + frame_bytes;
    _Atomic uint32_t *bucket = &table->buckets[hash % STACK_BUCKETS];
    uint32_t head = atomic_load_explicit(bucket, memory_order_acquire), handle = head;

    unsigned length = 0;
    for (; handle && length < STACK_CHAIN_LIMIT; length++) {
        const struct stack_record *other = store->find(handle, sizeof *other);
        if (!other)
            break;
        if (other->hash == tag && other->depth == depth && other->truncated == truncated &&
            store->find(handle, bytes) && memcmp(other->frames, frames, frame_bytes) == 0)
            return handle;
        handle = other->next;
    }

    struct stack_record *record = store->allocate(bytes, &handle);
    if (!record)
        return 0;
    *record = (struct stack_record){.hash = tag, .depth = depth, .truncated = truncated};
    memcpy(record->frames, frames, frame_bytes);
    if (length == STACK_CHAIN_LIMIT)
        return handle | STACK_UNHASHED;
    do
        record->next = head;
    while (!atomic_compare_exchange_weak(bucket, &head, handle));
    return handle;
}
