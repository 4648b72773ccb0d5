/* The frame tables, which turn a stack into a 32-bit id.
 *
 * The hashed table is a fixed number of short chains. A stack whose chain is full goes to the
 * unhashed table: it is stored all the same, but can be found again only through the store's own
 * memory. Both live in memory that several processes may share and scribble on. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { STACK_BUCKETS = 1 << 16, STACK_CHAIN_LIMIT = 8 };
#define STACK_UNHASHED 0x80000000u /* the rest of an id is the store's handle */

struct stack_record {
    uint32_t next; /* in its chain */
    uint32_t hash;
    uint16_t depth;
    uint8_t truncated;
    /* These describe the chain from here on, so that a new stack need not walk it. */
    uint8_t chain_length;
    uint32_t chain_bits; /* a bit for each record, chosen by its hash */
    uint64_t frames[];   /* innermost first */
};

struct stack_table {
    _Atomic uint32_t buckets[STACK_BUCKETS];
};

/* Where records are kept. A handle is positive and below STACK_UNHASHED. */
struct stack_store {
    void *(*allocate)(size_t bytes, uint32_t *handle); /* NULL when full */
    void *(*find)(uint32_t handle, size_t bytes);      /* NULL for a bad handle */
    /* A place, at first 0, for the id of an unhashed stack. It, or its result, may be NULL. */
    _Atomic uint32_t *(*place_of_unhashed)(uint64_t hash);
};

uint64_t stack_hash(const uint64_t *frames, size_t depth, bool truncated);

/* Returns an id for these frames, which are copied, or 0 once the store is full. Lock-free and
 * async-signal-safe. Equal stacks may get different ids, so readers merge by content. */
uint32_t stack_table_intern(struct stack_table *table, const struct stack_store *store,
                            const uint64_t *frames, size_t depth, bool truncated);
