#include "unwind/memo.h"

_Static_assert((UNWIND_MAX_DEPTH + 1) * CHAIN_WITNESSES_PER_FRAME + CHAIN_BATCH <=
                   MEMO_RING_WITNESSES,
               "the ring holds the deepest stack");

/* Returns the position of `count` witnesses in a row. The memos that were there expire. */
static uint64_t reserve(struct memo_table *table, size_t count)
{
    size_t room = MEMO_RING_WITNESSES - table->ring_end % MEMO_RING_WITNESSES;
    uint64_t position = table->ring_end + (room < count ? room : 0);
    table->ring_end = position + count;
    atomic_signal_fence(memory_order_seq_cst);
    return position;
}

/* Returns the word's distance from `sp`, of which only an offset's bits are kept. */
static inline uintptr_t keep(struct memo_table *table, size_t index, uintptr_t sp,
                             struct witness witness)
{
    table->offsets[index] = (uint16_t)((witness.address - sp) / sizeof sp);
    table->values[index] = witness.value;
    return witness.address - sp;
}

/* Keeps the chain's stack, if all of it has witnesses. */
static void add(struct memo_table *table, const struct chain *chain, uint64_t hash)
{
    bool truncated = chain->count > chain->max_depth;
    const struct chain_frame *inner = &chain->frames[chain->count];
    const struct chain_frame *outer = truncated ? inner - chain->max_depth : &chain->frames[1];
    if (chain->reusable != chain->count || !(truncated || chain->complete) ||
        (inner->needs_fp && !inner->fp))
        return;

    size_t batches = (inner->witness_end - outer->witness_end + CHAIN_BATCH - 1) / CHAIN_BATCH;
    uint64_t position = reserve(table, batches * CHAIN_BATCH);
    size_t first = position % MEMO_RING_WITNESSES, next_other = first + (size_t)(inner - outer);
    uintptr_t sp = inner->sp, distances = 0;
    const struct witness *witnesses = chain->witnesses, *end = &witnesses[inner->witness_end];
    size_t next_return = first;
    for (const struct chain_frame *frame = inner; frame > outer; frame--) {
        const struct witness *start = &witnesses[frame[-1].witness_end];
        distances |= keep(table, next_return++, sp, *start);
        while (--end > start)
            distances |= keep(table, next_other++, sp, *end);
    }
    if (distances & ~(UINT16_MAX * sizeof sp))
        return;
    while (next_other < first + batches * CHAIN_BATCH) /* repeating a witness does no harm */
        keep(table, next_other++, sp, *end);

    /* A signal handler may leave by longjmp, so the memo matches nothing until it is whole. */
    struct memo *memo = &table->slots[memo_slot(inner->pc, inner->sp)];
    memo->origin.sp = 0;
    atomic_signal_fence(memory_order_seq_cst);
    *memo = (struct memo){.origin = {.pc = inner->pc, .fp = inner->needs_fp ? inner->fp : 0},
                          .hash = hash,
                          .position = position,
                          .batches = (uint16_t)batches,
                          .depth = (uint16_t)(inner - outer + !truncated),
                          .truncated = truncated,
                          .ends_early = chain->ends_early};
    atomic_signal_fence(memory_order_seq_cst);
    memo->origin.sp = inner->sp;
}

void memo_learn(struct memo_table *table, const struct chain *chain, uint64_t hash)
{
    add(table, chain, hash);
    if (table->misses < MEMO_TRIAL_MISSES)
        return;
    table->rest = table->hits < MEMO_TRIAL_HITS ? MEMO_REST_WALKS : 0;
    table->misses = table->hits = 0;
}

void memo_frames(const struct memo_table *table, const struct memo *memo, uintptr_t *frames)
{
    const uintptr_t *return_addresses = &table->values[memo->position % MEMO_RING_WITNESSES];
    for (unsigned i = 0; i < memo->depth; i++)
        frames[i] = i == 0 ? memo->origin.pc : arch_code_address(return_addresses[i - 1]);
}
