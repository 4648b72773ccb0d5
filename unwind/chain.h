/* The latest stack, kept so that the next walk can stop where it meets it.
 *
 * A step from a frame to its caller depends only on the frame's pc, sp and fp and on a few words of
 * the stack. The chain lists those words. If a new walk reaches a frame of the chain with the same
 * registers, and the words still hold the same values, the rest of the walk would be the same. */
#pragma once

#include "unwind/step.h"

struct chain_frame {
    uintptr_t pc, sp, fp;
    uint64_t hash;        /* of the frames from the outermost to this one */
    uint32_t witness_end; /* the witnesses before this one prove all of this frame's callers */
    bool needs_fp;        /* otherwise `fp` is just data, which has no bearing on the walk */
};

struct witness {
    uintptr_t address, value;
};

enum {
    CHAIN_SLACK = 32, /* frames walked past the depth limit, so that some may return */
    CHAIN_SPARE = 128,
    CHAIN_INDEX_SLOTS = 1024,
    CHAIN_WITNESSES_PER_FRAME = 3,
    CHAIN_BATCH = 8, /* witnesses that are compared without a branch */
};

struct chain {
    struct chain_frame *frames; /* outermost first, from 1; frames[0] stands for no frame */
    struct witness *witnesses;  /* outermost first, after a batch of padding */
    unsigned count, max_depth;
    unsigned reusable; /* frames up to this one have witnesses for all their callers */
    bool complete;     /* no walk can find a caller of frames[1] */
    bool ends_early;   /* it has one, which the walk did not find */
    bool outermost_needs_fp;
    uint64_t depth_multiplier;
    uint16_t index[CHAIN_INDEX_SLOTS]; /* a guess at the frame for a stack pointer */
};

#define CHAIN_HASH_MULTIPLIER 0xd1342543de82ef95u

static inline size_t chain_capacity(unsigned max_depth)
{
    return max_depth + CHAIN_SPARE;
}

static inline size_t chain_index_slot(uintptr_t sp)
{
    return sp / 16 % CHAIN_INDEX_SLOTS;
}

static inline uint64_t chain_mix(uint64_t value)
{
    value *= 0x9e3779b97f4a7c15u;
    value ^= value >> 32;
    return value * 0xbf58476d1ce4e5b9u;
}

/* Returns the innermost witness in [first, end) whose word has changed, or NULL. */
static inline const struct witness *chain_changed_witness(const struct witness *first,
                                                          const struct witness *end)
{
    for (; end > first; end -= CHAIN_BATCH) {
        uintptr_t difference = 0;
#pragma GCC unroll 8
        for (int i = 1; i <= CHAIN_BATCH; i++)
            difference |= stack_word(end[-i].address) ^ end[-i].value;
        if (__builtin_expect(difference != 0, false))
            break;
    }
    while (--end >= first)
        if (stack_word(end->address) != end->value)
            return end;
    return NULL;
}

static inline struct witness *chain_witness(struct witness *next, uintptr_t address)
{
    *next = (struct witness){address, stack_word(address)};
    return next + 1;
}

/* Lists the words that led from `step` to `caller`. */
static inline struct witness *chain_witness_step(struct witness *next, const struct step *step,
                                                 const struct chain_frame *caller)
{
    struct rule rule = step->rule;
    uintptr_t slot = rule_return_slot(rule, caller->sp - (uintptr_t)rule.cfa_offset, caller->sp);
    next = chain_witness(next, slot);
    if (__builtin_expect(rule.kind == RULE_REALIGNED, false))
        return chain_witness(chain_witness(next, step->fp), step->fp + (uintptr_t)rule.cfa_offset);
    /* Written in any case and then kept or not: a branch here could not be predicted. */
    chain_witness(next, rule_fp_slot(rule, slot));
    return next + ((rule.fp_words != 0) & caller->needs_fp);
}

/* Keeps the `kept` outermost frames, and puts the steps [first, end) inside them. */
static inline void chain_splice(struct chain *chain, unsigned kept, const struct step *first,
                                const struct step *end)
{
    struct chain_frame *caller = &chain->frames[kept];
    struct witness *witnesses = chain->witnesses, *next = witnesses + caller->witness_end;
    unsigned count = kept, reusable = kept;
    uint64_t hash = caller->hash;
    while (end > first) {
        const struct step *step = --end;
        bool needs_fp = false;
        if (__builtin_expect(count == 0, false)) {
            needs_fp = chain->outermost_needs_fp;
            reusable = 1;
        } else if (__builtin_expect(reusable == count && step->rule.kind < RULE_SIGNAL, true)) {
            next = chain_witness_step(next, step, caller);
            needs_fp =
                (step->rule.kind != RULE_FROM_SP) | (!step->rule.fp_words & caller->needs_fp);
            reusable++;
        }
        hash = hash * CHAIN_HASH_MULTIPLIER + chain_mix(step->pc);
        *++caller = (struct chain_frame){
            step->pc, step->sp, step->fp, hash, (uint32_t)(next - witnesses), needs_fp};
        chain->index[chain_index_slot(step->sp)] = (uint16_t)++count;
    }
    chain->count = count;
    /* Last, in case a signal handler leaves the walk by longjmp. */
    atomic_signal_fence(memory_order_release);
    chain->reusable = reusable;
}

/* The hash is a polynomial, so the frames beyond the depth limit can be subtracted from it. */
static inline uint64_t chain_hash(const struct chain *chain)
{
    bool truncated = chain->count > chain->max_depth;
    unsigned cut = truncated ? chain->count - chain->max_depth : 0;
    uint64_t hash = chain->frames[chain->count].hash -
                    chain->frames[cut].hash * chain->depth_multiplier + truncated;
    hash ^= hash >> 32;
    return hash ? hash : 1;
}
