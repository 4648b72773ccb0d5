/* Rules, which say in one word how to get from a frame to its caller, and the process's cache of
 * them by return address. */
#pragma once

#include "unwind/cfi.h"

#include <stdatomic.h>
#include <string.h>

enum {
    WORD_BYTES = sizeof(uintptr_t),
    RECORD_BYTES = 2 * WORD_BYTES, /* the caller's frame pointer, and then the return address */
};

enum rule_kind {
    RULE_FROM_SP,   /* the CFA is the stack pointer plus cfa_offset */
    RULE_FROM_FP,   /* the CFA is the frame pointer plus cfa_offset */
    RULE_REALIGNED, /* the CFA is stored at fp plus cfa_offset, and the caller's fp at fp */
    RULE_NO_TABLES, /* in a module, and perhaps with a frame pointer */
    RULE_GENERATED, /* the same, outside the modules */
    RULE_SIGNAL,    /* the trampoline that a signal handler returns to */
    RULE_GO,        /* has a frame pointer, which may lead to another stack */
    RULE_GENERAL,   /* needs the whole call-frame program, and perhaps other registers */
    RULE_LOST,      /* no code, or a frame whose registers lead nowhere */
    RULE_END,       /* the outermost frame */
};

struct rule {
    int32_t cfa_offset;
    uint8_t kind;
    int8_t fp_words;    /* from the return address to the caller's fp; 0 if fp is unchanged */
    uint16_t ra_offset; /* from sp or fp to the return address, unless the call pushed it */
};

/* The two words are not written as one. `check` ties the rule to its address and to the epoch, so a
 * torn or stale entry just does not match. */
struct rule_entry {
    _Atomic uint64_t check, rule;
};

/* A process pays for each page that it touches, so it starts with one page of the cache, and
 * doubles that part as it fills. */
enum { RULE_FIRST_SETS = 1 << 7, RULE_SETS = 1 << 13, RULE_WAYS = 2 };

#pragma GCC visibility push(hidden)
extern struct rule_entry rule_cache[RULE_SETS][RULE_WAYS];
extern _Atomic uint64_t rule_epoch;
extern _Atomic uintptr_t rule_set_mask; /* the number of sets in use, less one */
#pragma GCC visibility pop

/* Starts a new epoch, which empties the cache. */
void rule_forget_all(void);

/* The rule for machine->row. */
struct rule rule_from_row(const struct cfi_machine *machine);

/* In place of rule_epoch, for a caller that must not get a rule from another process. */
static inline uint64_t rule_private_epoch(void)
{
    return ~atomic_load_explicit(&rule_epoch, memory_order_acquire);
}

/* Finds a rule and caches it. */
struct rule rule_find(uintptr_t frame, uint64_t epoch, struct cfi_machine *machine);

static inline struct rule_entry *rule_set(uintptr_t frame)
{
    return rule_cache[(ARCH_CALL_PUSHES_RETURN_ADDRESS ? frame : frame / 4) &
                      atomic_load_explicit(&rule_set_mask, memory_order_relaxed)];
}

static inline uint64_t rule_check(uintptr_t frame, uint64_t epoch, uint64_t word)
{
    return (word * 0x9e3779b97f4a7c15u) ^ epoch ^ frame;
}

static inline bool rule_entry_read(struct rule_entry *entry, uintptr_t frame, uint64_t epoch,
                                   struct rule *rule)
{
    uint64_t word = atomic_load_explicit(&entry->rule, memory_order_relaxed);
    memcpy(rule, &word, sizeof word);
    return atomic_load_explicit(&entry->check, memory_order_relaxed) ==
           rule_check(frame, epoch, word);
}

/* The rule for the instruction at `frame - 1`. `machine` is scratch space. */
static inline struct rule rule_for(uintptr_t frame, uint64_t epoch, struct cfi_machine *machine)
{
    struct rule rule;
    struct rule_entry *set = rule_set(frame);
    if (__builtin_expect(rule_entry_read(&set[0], frame, epoch, &rule) ||
                             rule_entry_read(&set[1], frame, epoch, &rule),
                         true))
        return rule;
    return rule_find(frame, epoch, machine);
}

/* Where the return address is stored. `base` is the register that the rule starts from. */
static inline uintptr_t rule_return_slot(struct rule rule, uintptr_t base, uintptr_t cfa)
{
    return ARCH_CALL_PUSHES_RETURN_ADDRESS ? cfa - sizeof(uintptr_t) : base + rule.ra_offset;
}

static inline uintptr_t rule_fp_slot(struct rule rule, uintptr_t return_slot)
{
    return return_slot + (uintptr_t)rule.fp_words * sizeof(uintptr_t);
}
