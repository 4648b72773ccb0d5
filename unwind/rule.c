#include "unwind/rule.h"

#include "unwind/eh_frame_scan.h"
#include "unwind/raw_syscall.h"
#include "unwind/unwind.h"

#include <dwarf.h>

_Static_assert(sizeof(struct rule) == sizeof(uint64_t), "a rule is cached as one word");

enum { SIGRETURN_BYTES = sizeof ARCH_SIGRETURN_CODE - 1 };

/* Large and odd, so that the epochs' bits do not cancel those of addresses. */
#define EPOCH_STEP 0xd1342543de82ef95u

_Alignas(4096) struct rule_entry rule_cache[RULE_SETS][RULE_WAYS];
_Atomic uint64_t rule_epoch = EPOCH_STEP;
_Atomic uintptr_t rule_set_mask = RULE_FIRST_SETS - 1;

static const struct rule general = {.kind = RULE_GENERAL};

void rule_forget_all(void)
{
    eh_frame_scan_forget();
    rule_epoch += EPOCH_STEP;
}

/* Matches the expression "fp + offset", or with `loads` the word at that address. */
static bool is_fp_expression(struct cursor code, bool loads, int32_t *offset)
{
    if (cursor_unsigned(&code, 1) != DW_OP_breg0 + ARCH_FP)
        return false;
    int64_t value = (int64_t)cursor_sleb(&code);
    *offset = (int32_t)value;
    if (loads && cursor_unsigned(&code, 1) != DW_OP_deref)
        return false;
    return value == *offset && !code.failed && cursor_left(&code) == 0;
}

/* GCC's frame for a function that aligns its stack and also needs the old one (DRAP). */
static struct rule realigned_rule(const struct cfi_machine *machine)
{
    struct cfi_location fp = machine->row.registers[ARCH_FP];
    int32_t cfa_offset, fp_offset;
    if (ARCH_CALL_PUSHES_RETURN_ADDRESS && fp.kind == CFI_AT_EXPRESSION &&
        is_fp_expression(cfi_expression(machine, machine->row.cfa), true, &cfa_offset) &&
        is_fp_expression(cfi_expression(machine, fp), false, &fp_offset) && fp_offset == 0)
        return (struct rule){.kind = RULE_REALIGNED, .cfa_offset = cfa_offset};
    return general;
}

static struct rule offset_rule(struct cfi_location cfa, struct cfi_location ra,
                               struct cfi_location fp)
{
    struct rule rule = {.kind = cfa.base == ARCH_FP ? RULE_FROM_FP : RULE_FROM_SP,
                        .cfa_offset = cfa.offset};
    if (cfa.kind != CFI_IN_REGISTER || (cfa.base != ARCH_SP && cfa.base != ARCH_FP))
        return general;
    if (!ARCH_CALL_PUSHES_RETURN_ADDRESS) {
        int64_t ra_offset = (int64_t)cfa.offset + ra.offset;
        rule.ra_offset = (uint16_t)ra_offset;
        if (rule.ra_offset != ra_offset)
            return general;
    }
    if (fp.kind == CFI_SAME)
        return rule;
    int64_t distance = (int64_t)fp.offset - ra.offset;
    rule.fp_words = (int8_t)(distance / WORD_BYTES);
    bool fits = distance != 0 && (int64_t)rule.fp_words * WORD_BYTES == distance;
    return fp.kind == CFI_AT_OFFSET && fits ? rule : general;
}

struct rule rule_from_row(const struct cfi_machine *machine)
{
    const struct cfi_row *row = &machine->row;
    struct cfi_location ra = row->registers[machine->entry.return_register];
    if (ra.kind == CFI_UNDEFINED || row->cfa.kind == CFI_UNDEFINED)
        return (struct rule){.kind = RULE_END};
    if (ra.kind != CFI_AT_OFFSET || (ARCH_CALL_PUSHES_RETURN_ADDRESS && ra.offset != -WORD_BYTES) ||
        row->registers[ARCH_SP].kind != CFI_SAME || machine->entry.is_signal_frame)
        return general;
    if (row->cfa.kind == CFI_IS_EXPRESSION)
        return realigned_rule(machine);
    return offset_rule(row->cfa, ra, row->registers[ARCH_FP]);
}

/* Outside the modules, memory may go between a probe and a read. Only an emulator of a processor
 * whose kernel supplies the trampoline puts one there, at the start of a page. */
static bool may_read_trampoline(uintptr_t frame)
{
    enum { PAGE_BYTES = 4096, FIRST_BYTES = 64 };
    struct unwind_object object;
    if (unwind_find_object(frame, &object))
        return unwind_object_code_at(&object, frame).end >= frame + SIGRETURN_BYTES;
    return !ARCH_CALL_PUSHES_RETURN_ADDRESS && frame % PAGE_BYTES < FIRST_BYTES &&
           unwind_page_readable(frame);
}

/* Not every trampoline has unwind information, and aarch64's leaves out most registers. */
static bool is_signal_trampoline(uintptr_t frame, bool is_code)
{
    return (is_code || may_read_trampoline(frame)) &&
           memcmp((const void *)frame, ARCH_SIGRETURN_CODE, SIGRETURN_BYTES) == 0;
}

/* No call returns to a function's first instruction: makecontext and its like plant those. */
static bool starts_function(uintptr_t frame, struct eh_frame_entry *entry)
{
    return eh_frame_find_loaded(frame, entry) && entry->function_start == frame;
}

static struct rule rule_of_kind(enum rule_kind kind)
{
    return (struct rule){
        .kind = kind, .cfa_offset = RECORD_BYTES, .fp_words = -1, .ra_offset = WORD_BYTES};
}

/* lld and mold describe no PLT. Only a signal finds a thread at such an entry's jump. */
static bool is_at_plt_jump(uintptr_t frame, struct unwind_range code)
{
#ifdef __x86_64__
    enum { ENTRY_BYTES = 16, CALL_BYTES = 5, CALL_OPCODE = 0xe8 };
    const uint8_t *next = (const uint8_t *)frame;
    return (frame - 1) % ENTRY_BYTES == 0 && frame - code.start >= CALL_BYTES && frame < code.end &&
           next[-1] == 0xff && next[0] == 0x25 && next[-CALL_BYTES] != CALL_OPCODE;
#else
    (void)frame, (void)code;
    return false;
#endif
}

/* For a frame that no table describes. */
static struct rule frame_pointer_rule(uintptr_t frame)
{
    enum { LOWEST_CODE_ADDRESS = 1 << 16, ADDRESS_BITS = 48 };
    struct unwind_object object;
    if (!unwind_find_object(frame - 1, &object)) {
        bool may_be_code = frame >= LOWEST_CODE_ADDRESS && (uint64_t)frame >> ADDRESS_BITS == 0;
        return rule_of_kind(may_be_code ? RULE_GENERATED : RULE_LOST);
    }
    struct unwind_range code = unwind_object_code_at(&object, frame - 1);
    if (!code.end)
        return rule_of_kind(RULE_LOST);
    /* Only the loader's entry point lacks tables. */
    if (unwind_object_is_loader(&object))
        return (struct rule){.kind = RULE_END};
    if (is_at_plt_jump(frame, code))
        return (struct rule){.kind = RULE_FROM_SP, .cfa_offset = WORD_BYTES};
    return rule_of_kind(unwind_object_is_go(&object) ? RULE_GO : RULE_NO_TABLES);
}

static struct rule compute_rule(uintptr_t frame, struct cfi_machine *machine)
{
    bool described = cfi_run_loaded(machine, frame - 1);
    if ((!described || machine->entry.is_signal_frame) && is_signal_trampoline(frame, described))
        return (struct rule){.kind = RULE_SIGNAL};
    if (described)
        return rule_from_row(machine);
    return starts_function(frame, &machine->entry) ? (struct rule){.kind = RULE_END}
                                                   : frame_pointer_rule(frame);
}

/* ---- Rules from other processes. Only the plain kinds fit, whose every read is checked. ---- */

static const struct unwind_rule_store *_Atomic store;

void unwind_share_rules(const struct unwind_rule_store *given)
{
    store = given;
}

union packed_rule {
    struct {
        unsigned cfa_words : 10, ra_words : 7, from_fp : 1, is_set : 1;
        signed fp_words : 5;
    };
    uint32_t all;
};

static struct rule unpack(union packed_rule packed)
{
    return (struct rule){.cfa_offset = packed.cfa_words * WORD_BYTES,
                         .kind = packed.from_fp ? RULE_FROM_FP : RULE_FROM_SP,
                         .fp_words = (int8_t)packed.fp_words,
                         .ra_offset = (uint16_t)(packed.ra_words * WORD_BYTES)};
}

/* These two are apart, so that they add nothing to the stack that computing a rule takes. */
static __attribute__((noinline)) union packed_rule borrow(uintptr_t frame)
{
    uint64_t key = store ? store->key_of(frame) : 0;
    return (union packed_rule){.all = key ? store->find(key) : 0};
}

static __attribute__((noinline)) struct rule share(uintptr_t frame, struct rule rule)
{
    uint64_t key = store ? store->key_of(frame) : 0;
    union packed_rule packed = {.all = 0};
    packed.cfa_words = rule.cfa_offset / WORD_BYTES;
    packed.ra_words = rule.ra_offset / WORD_BYTES;
    packed.from_fp = rule.kind == RULE_FROM_FP;
    packed.is_set = true;
    packed.fp_words = (int)rule.fp_words;
    struct rule kept = unpack(packed);
    if (key && memcmp(&kept, &rule, sizeof rule) == 0)
        store->add(key, packed.all);
    return rule;
}

static struct rule borrow_or_compute(uintptr_t frame, struct cfi_machine *machine)
{
    union packed_rule packed = borrow(frame);
    return packed.all ? unpack(packed) : share(frame, compute_rule(frame, machine));
}

/* ---- The cache ---- */

static void write_entry(struct rule_entry *entry, uint64_t check, uint64_t word)
{
    atomic_store_explicit(&entry->check, check, memory_order_relaxed);
    atomic_store_explicit(&entry->rule, word, memory_order_relaxed);
}

/* Each entry gets a copy in the new half, since nothing tells in which half it now belongs. A race
 * can only lose an entry. */
static void double_cache(uintptr_t mask)
{
    for (uintptr_t i = 0; i <= mask; i++)
        for (int way = 0; way < RULE_WAYS; way++)
            write_entry(&rule_cache[mask + 1 + i][way], rule_cache[i][way].check,
                        rule_cache[i][way].rule);
    atomic_compare_exchange_strong(&rule_set_mask, &mask, 2 * mask + 1);
}

/* The cache doubles once it has had a miss for each set. */
static void count_miss(void)
{
    static _Atomic uintptr_t next_miss = 1;
    uintptr_t mask = rule_set_mask;
    if (mask + 1 < RULE_SETS && next_miss++ > mask + 1)
        double_cache(mask);
}

struct rule rule_find(uintptr_t frame, uint64_t epoch, struct cfi_machine *machine)
{
    count_miss();
    struct rule_entry *set = rule_set(frame);
    struct rule rule =
        epoch == rule_epoch ? borrow_or_compute(frame, machine) : compute_rule(frame, machine);
    uint64_t word;
    memcpy(&word, &rule, sizeof word);
    write_entry(&set[1], set[0].check, set[0].rule);
    write_entry(&set[0], rule_check(frame, epoch, word), word);
    return rule;
}
