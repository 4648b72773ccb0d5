/* Whole stacks that a thread keeps coming back to, found by their origin.
 *
 * A loop often alternates between a few stacks that differ in many frames, where the chain saves
 * little. A memo holds a stack's hash with the chain's witnesses for it, so that the same proof
 * answers a walk without a single step. */
#pragma once

#include "unwind/chain.h"
#include "unwind/unwind.h"

enum {
    MEMO_SLOT_BITS = 8,
    MEMO_RING_WITNESSES = 2048,
    /* A stack that is frequent is soon caught, and the others cost little copying. */
    MEMO_MISSES_PER_ADDITION = 13,
    /* Where stacks seldom come back, looking costs more than it saves. So memos rest for a while
     * after a trial in which they have spared few walks. */
    MEMO_TRIAL_MISSES = 64 * MEMO_MISSES_PER_ADDITION,
    MEMO_TRIAL_HITS = MEMO_TRIAL_MISSES / 4,
    MEMO_FIRST_REST_WALKS = 64, /* so that a short thread never touches their pages */
    MEMO_REST_WALKS = 16 * MEMO_TRIAL_MISSES,
};

struct memo {
    struct unwind_origin origin; /* fp is 0 if it has no bearing on the walk */
    uint64_t hash;
    uint64_t position; /* of its witnesses in the ring: return addresses first, in order */
    uint16_t batches, depth;
    bool truncated, ends_early;
};

/* The counters come last, next to the rest of what a short thread touches. */
struct memo_table {
    struct memo slots[1 << MEMO_SLOT_BITS];
    uint16_t offsets[MEMO_RING_WITNESSES]; /* in words, from the origin's sp */
    uintptr_t values[MEMO_RING_WITNESSES];
    uint64_t ring_end; /* counts all witnesses ever written */
    uint64_t latest_hash;
    unsigned misses, rest;
    unsigned hits; /* not of the latest stack again, which the chain would prove as fast */
};

/* Call for one miss in MEMO_MISSES_PER_ADDITION. */
void memo_learn(struct memo_table *table, const struct chain *chain, uint64_t hash);

/* Copies a memo's frames, innermost first. */
void memo_frames(const struct memo_table *table, const struct memo *memo, uintptr_t *frames);

static inline void memo_forget_all(struct memo_table *table)
{
    table->ring_end += MEMO_RING_WITNESSES + 1;
}

static inline size_t memo_slot(uintptr_t pc, uintptr_t sp)
{
    return (pc + ((uint64_t)sp << 20)) * 0x9e3779b97f4a7c15u >> (64 - MEMO_SLOT_BITS);
}

/* Returns the memo of the stack that a walk from `origin` would find, or NULL. */
static inline const struct memo *memo_find(const struct memo_table *table,
                                           const struct unwind_origin *origin)
{
    const struct memo *memo = &table->slots[memo_slot(origin->pc, origin->sp)];
    uintptr_t sp = origin->sp, fp = memo->origin.fp ? origin->fp : 0;
    if (((memo->origin.pc ^ origin->pc) | (memo->origin.sp ^ sp) | (memo->origin.fp ^ fp)) ||
        table->ring_end - memo->position > MEMO_RING_WITNESSES)
        return NULL;
    const uint16_t *offsets = &table->offsets[memo->position % MEMO_RING_WITNESSES];
    const uintptr_t *values = &table->values[memo->position % MEMO_RING_WITNESSES];
    for (unsigned left = memo->batches; left > 0; left--) {
        uintptr_t difference = 0;
#pragma GCC unroll 8
        for (int i = 0; i < CHAIN_BATCH; i++)
            difference |= stack_word(sp + sizeof sp * *offsets++) ^ *values++;
        if (difference)
            return NULL;
    }
    return memo;
}
