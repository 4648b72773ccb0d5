/* GCC would pair neighbouring words into vector loads, which stall on the single stores that have
 * just written them. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-slp-vectorize")
#endif

#include "unwind/unwind.h"

#include "unwind/chain.h"
#include "unwind/libunwind_walk.h"
#include "unwind/memo.h"
#include "unwind/raw_syscall.h"

#ifdef UNWIND_NO_CALLER_SP
#define CAN_WALK false
#else
#define CAN_WALK ARCH_SUPPORTED
#endif

#define LIKELY(condition) __builtin_expect(!!(condition), true)
#define UNLIKELY(condition) __builtin_expect(!!(condition), false)

/* Followed by the steps, the chain's frames and its witnesses. */
struct unwind_state {
    struct memo_table memos;
    uint64_t epoch;            /* of the rules that the chain and the memos were made with */
    const struct memo *answer; /* to the latest walk, or NULL if that is the chain */
    struct chain chain;
    struct stepper stepper;
    struct step steps[]; /* of the current walk, innermost first */
};

/* What a walk has learnt about the chain. */
struct search {
    unsigned reusable;
    uintptr_t changed_address; /* only frames above it can still be proved */
    const struct step *last;   /* where to stop if the walk never joins the chain */
};

static atomic_bool uses_libunwind;

static unsigned clamp_depth(unsigned max_depth)
{
    return max_depth < UNWIND_MAX_DEPTH ? max_depth : UNWIND_MAX_DEPTH;
}

static size_t step_capacity(unsigned max_depth)
{
    return max_depth + 1 + CHAIN_SLACK;
}

size_t unwind_state_bytes(unsigned max_depth)
{
    max_depth = clamp_depth(max_depth);
    size_t frames = 1 + chain_capacity(max_depth);
    return sizeof(struct unwind_state) + step_capacity(max_depth) * sizeof(struct step) +
           frames * sizeof(struct chain_frame) +
           (CHAIN_BATCH + frames * CHAIN_WITNESSES_PER_FRAME) * sizeof(struct witness);
}

void unwind_state_attach(struct unwind_state *state, unsigned max_depth, size_t stack_bytes)
{
    struct chain *chain = &state->chain;
    max_depth = clamp_depth(max_depth);
    chain->max_depth = max_depth;
    chain->count = chain->reusable = 0;
    chain->frames = (struct chain_frame *)(state->steps + step_capacity(max_depth));
    chain->witnesses = (struct witness *)(chain->frames + 1 + chain_capacity(max_depth));
    chain->frames[0] = (struct chain_frame){.witness_end = CHAIN_BATCH};
    for (unsigned i = 0; i < CHAIN_BATCH; i++)
        chain_witness(&chain->witnesses[i], (uintptr_t)&chain->frames[0].pc);
    chain->depth_multiplier = 1;
    for (unsigned i = 0; i < max_depth; i++)
        chain->depth_multiplier *= CHAIN_HASH_MULTIPLIER;
    state->answer = NULL;
    memo_forget_all(&state->memos);
    state->memos.rest = MEMO_FIRST_REST_WALKS;
    bounds_attach(&state->stepper.bounds, stack_bytes);
}

/* Whether the walk may end with the chain's frames from `joined` outwards, after `walked` steps. */
static inline bool can_join(const struct chain *chain, unsigned joined, unsigned walked,
                            struct search *search)
{
    /* One frame past the limit shows that the stack was cut. */
    unsigned depth = walked + joined, wanted = chain->max_depth + 1;
    unsigned outermost = depth > wanted ? depth - wanted + 1 : 1;
    if (UNLIKELY(outermost > joined))
        outermost = joined;
    const struct witness *changed =
        chain_changed_witness(chain->witnesses + chain->frames[outermost].witness_end,
                              chain->witnesses + chain->frames[joined].witness_end);
    if (changed) {
        search->changed_address = changed->address;
        return false;
    }
    if (LIKELY((chain->complete || depth >= wanted) && depth <= chain_capacity(chain->max_depth)))
        return true;
    /* The stack has shrunk or grown beyond the part that is kept: start afresh around it. */
    search->reusable = 0;
    search->last += CHAIN_SLACK;
    return false;
}

/* Returns the number of the chain's frame that has these registers, or 0. */
static inline unsigned find_frame(const struct chain *chain, const struct unwind_origin *at,
                                  const struct search *search)
{
    unsigned number = chain->index[chain_index_slot(at->sp)];
    const struct chain_frame *frame = &chain->frames[number];
    if (((frame->sp ^ at->sp) | (frame->pc ^ at->pc)) || number > search->reusable ||
        at->sp <= search->changed_address)
        return 0;
    return (frame->fp ^ at->fp) & -(uintptr_t)frame->needs_fp ? 0 : number;
}

/* Without a branch, which could not be predicted. */
static inline uintptr_t select_word(bool condition, uintptr_t if_true, uintptr_t if_false)
{
    return if_false ^ ((if_true ^ if_false) & -(uintptr_t)condition);
}

/* The common step: a plain rule, on the thread's own stack. */
static inline bool step_quickly(const struct stack_bounds *bounds, struct rule rule,
                                struct unwind_origin *at)
{
    uintptr_t base = select_word(rule.kind != RULE_FROM_SP, at->fp, at->sp);
    uintptr_t cfa = base + (uintptr_t)rule.cfa_offset;
    uintptr_t slot = rule_return_slot(rule, base, cfa), fp_slot = rule_fp_slot(rule, slot);
    if (UNLIKELY(rule.kind > RULE_FROM_FP || cfa <= at->sp || !bounds_hold(bounds, slot) ||
                 !bounds_hold(bounds, fp_slot)))
        return false;
    at->fp = select_word(rule.fp_words, stack_word(fp_slot), at->fp);
    at->pc = arch_code_address(stack_word(slot));
    at->sp = cfa;
    return true;
}

/* Until the next chain_splice() the chain may not be reused, except through the result. */
static inline struct search begin_walk(struct unwind_state *state, uintptr_t sp)
{
    struct search search = {.reusable = state->chain.reusable,
                            .last = state->steps + state->chain.max_depth};
    state->chain.reusable = 0;
    atomic_signal_fence(memory_order_seq_cst);
    state->stepper.tracked = NULL;
    state->stepper.bounds.page = 0;
    if (UNLIKELY(!bounds_hold(&state->stepper.bounds, sp)))
        bounds_enter(&state->stepper.bounds, sp);
    return search;
}

static inline void note_end(struct chain *chain, const struct step *last, bool returns_to_zero)
{
    chain->ends_early = !returns_to_zero && !step_is_outermost(last);
    chain->complete = last->rule.kind >= RULE_LOST;
    /* Without tables, the frame pointer has decided that this is a frame, or that it is the last.
     */
    chain->outermost_needs_fp = last->rule.kind > RULE_REALIGNED && last->rule.kind != RULE_END;
}

static inline void walk_fast(struct unwind_state *state, const struct unwind_origin *origin)
{
    struct chain *chain = &state->chain;
    struct step *first = state->steps, *step = first;
    struct unwind_origin at = {arch_code_address(origin->pc), origin->sp, origin->fp};
    struct search search = begin_walk(state, at.sp);
    unsigned joined;
    for (;; step++) {
        joined = find_frame(chain, &at, &search);
        if (joined && can_join(chain, joined, (unsigned)(step - first), &search))
            break;
        struct rule rule = rule_for(at.pc, state->epoch, &state->stepper.machine);
        step->pc = at.pc;
        step->sp = at.sp;
        step->fp = at.fp;
        memcpy(&step->rule, &rule, sizeof rule);
        bool has_caller = step < search.last;
        if (LIKELY(has_caller) && UNLIKELY(!step_quickly(&state->stepper.bounds, rule, &at))) {
            has_caller = step_carefully(&state->stepper, first, step);
            at = (struct unwind_origin){step[1].pc, step[1].sp, step[1].fp};
        }
        if (UNLIKELY(!has_caller || !at.pc)) {
            note_end(chain, step++, has_caller);
            joined = 0;
            break;
        }
    }
    chain_splice(chain, joined, first, step);
}

static __attribute__((noinline)) void walk_with_libunwind(struct unwind_state *state,
                                                          const struct unwind_origin *origin)
{
    struct chain *chain = &state->chain;
    /* This back end has no use for witnesses. */
    void **buffer = (void **)(chain->witnesses + CHAIN_BATCH);
    unsigned count = libunwind_walk(arch_code_address(origin->pc), buffer, &state->stepper.machine,
                                    state->steps, chain->max_depth + 1);
    chain->ends_early = false;
    chain_splice(chain, 0, state->steps, state->steps + count);
}

static __attribute__((noinline)) uint64_t walk_anew(struct unwind_state *state,
                                                    const struct unwind_origin *origin)
{
    if (UNLIKELY(atomic_load_explicit(&uses_libunwind, memory_order_acquire))) {
        walk_with_libunwind(state, origin);
        return chain_hash(&state->chain);
    }
    if (CAN_WALK) {
        walk_fast(state, origin);
    } else {
        state->steps[0] = (struct step){.pc = origin->pc, .rule.kind = RULE_END};
        chain_splice(&state->chain, 0, state->steps, state->steps + 1);
    }
    uint64_t hash = chain_hash(&state->chain);
    struct memo_table *memos = &state->memos;
    memos->latest_hash = hash;
    if (memos->rest)
        memos->rest--;
    else if (UNLIKELY(++memos->misses % MEMO_MISSES_PER_ADDITION == 0))
        memo_learn(memos, &state->chain, hash);
    return hash;
}

uint64_t unwind_walk(struct unwind_state *state, const struct unwind_origin *origin)
{
    uint64_t epoch = atomic_load_explicit(&rule_epoch, memory_order_acquire);
    if (UNLIKELY(epoch != state->epoch)) {
        state->chain.reusable = 0;
        memo_forget_all(&state->memos);
        atomic_signal_fence(memory_order_seq_cst);
        state->epoch = epoch;
    }
    struct memo_table *memos = &state->memos;
    state->answer = memos->rest ? NULL : memo_find(memos, origin);
    if (!state->answer)
        return walk_anew(state, origin);
    memos->hits += state->answer->hash != memos->latest_hash;
    return memos->latest_hash = state->answer->hash;
}

unsigned unwind_frames(const struct unwind_state *state, uintptr_t *frames, bool *truncated)
{
    const struct chain *chain = &state->chain;
    const struct memo *memo = state->answer;
    *truncated = memo ? memo->truncated : chain->count > chain->max_depth;
    unsigned depth = memo ? memo->depth : *truncated ? chain->max_depth : chain->count;
    if (memo)
        memo_frames(&state->memos, memo, frames);
    else
        for (unsigned i = 0; i < depth; i++)
            frames[i] = chain->frames[chain->count - i].pc;
    if (memo ? memo->ends_early : chain->ends_early) {
        *truncated = depth == chain->max_depth;
        if (!*truncated)
            frames[depth++] = UNWIND_ENDED_EARLY;
    }
    return depth;
}

uintptr_t unwind_stack_pointer(struct unwind_state *state, unsigned depth)
{
    if (state->answer) { /* a memo has none */
        struct unwind_origin origin = state->answer->origin;
        state->answer = NULL;
        walk_anew(state, &origin);
    }
    return depth < state->chain.count ? state->chain.frames[state->chain.count - depth].sp : 0;
}

enum unwind_course unwind_course(const struct unwind_state *state)
{
    const struct chain *chain = &state->chain;
    if (state->answer)
        return state->answer->truncated ? UNWIND_CUT : UNWIND_WHOLE;
    return chain->reusable != chain->count   ? UNWIND_UNUSUAL
           : chain->count > chain->max_depth ? UNWIND_CUT
           : chain->complete                 ? UNWIND_WHOLE
                                             : UNWIND_UNUSUAL;
}

uintptr_t unwind_find_signal_frame(struct unwind_state *state, const struct unwind_origin *origin,
                                   uintptr_t code_start, uintptr_t code_end)
{
    struct stepper *stepper = &state->stepper;
    uint64_t epoch = rule_private_epoch(); /* the caller may write to the frame */
    struct step steps[2] = {{.pc = arch_code_address(origin->pc), origin->sp, origin->fp}};
    uintptr_t signal_frame = 0;
    bounds_enter(&stepper->bounds, origin->sp);
    for (int left = UNWIND_MAX_DEPTH; CAN_WALK && left && steps->pc; left--, steps[0] = steps[1]) {
        if (signal_frame && steps->pc > code_start && steps->pc <= code_end)
            return signal_frame;
        steps->rule = rule_for(steps->pc, epoch, &stepper->machine);
        if (steps->rule.kind == RULE_SIGNAL)
            signal_frame = steps->sp;
        stepper->tracked = NULL;
        if (!step_carefully(stepper, steps, steps))
            return step_is_outermost(steps) ? 0 : signal_frame ? signal_frame : UNWIND_ENDED_EARLY;
    }
    return 0;
}

void unwind_forget_code(void)
{
    rule_forget_all();
    libunwind_forget_code();
}

bool unwind_fast_available(void)
{
    return CAN_WALK;
}

bool unwind_use_libunwind(void)
{
    if (!uses_libunwind && libunwind_load()) {
        uses_libunwind = true;
        rule_forget_all(); /* and with the rules, the memos */
    }
    return uses_libunwind;
}

void unwind_leave_libunwind(void)
{
    uses_libunwind = false;
    libunwind_retire();
}
