#include "unwind/expression.h"
#include "unwind/rule.h"
#include "unwind/unwind.h"

#include "tests/check_main.h"
#include "tests/unwind/harness.h"

#include <dwarf.h>

struct code {
    uint8_t bytes[24];
    size_t count;
};

#define CODE(...)                                       \
    {                                                   \
        {__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}) \
    }
#define FAILS 0xbad

static struct cursor cursor_over(const struct code *code)
{
    return (struct cursor){code->bytes, code->bytes + code->count, false};
}

static const struct {
    struct code code;
    uintptr_t result;
} expressions[] = {
    {CODE(DW_OP_const1s, 0xfe, DW_OP_const2u, 1, 1, DW_OP_plus), 255},
    {CODE(DW_OP_consts, 0x7f, DW_OP_neg, DW_OP_plus_uconst, 0x80, 1), 129},
    {CODE(DW_OP_lit7, DW_OP_lit2, DW_OP_swap, DW_OP_minus), (uintptr_t)-5},
    {CODE(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2, DW_OP_mul), 6},
    {CODE(DW_OP_consts, 0x70, DW_OP_lit2, DW_OP_shra), (uintptr_t)-4},
    {CODE(DW_OP_lit5, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit6), 5},
    {CODE(DW_OP_lit5, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit6), 6},
    {CODE(DW_OP_breg0 + ARCH_SP, sizeof(uintptr_t), DW_OP_deref), 22},
    /* As in a PLT entry: 8 more once its eleventh byte has been passed. */
    {CODE(DW_OP_bregx, ARCH_PC, 0, DW_OP_lit15, DW_OP_and, DW_OP_lit11, DW_OP_ge, DW_OP_lit3,
          DW_OP_shl),
     8},
    {CODE(DW_OP_breg0 + ARCH_FP, 0), FAILS},
    {CODE(DW_OP_lit8, DW_OP_deref), FAILS},
    {CODE(DW_OP_lit1, DW_OP_plus), FAILS},
    {CODE(DW_OP_const4u, 1, 2), FAILS},
    {CODE(DW_OP_lit1, DW_OP_skip, 0xfd, 0xff), FAILS},
    {CODE(DW_OP_lit1, DW_OP_skip, 0xfc, 0xff), FAILS},
    {CODE(DW_OP_lit1, DW_OP_skip, 9, 0), FAILS},
};

START_TEST(an_expression_gives_its_value_or_fails)
{
    uintptr_t words[] = {11, 22}, result;
    struct stack_bounds bounds = {.low = (uintptr_t)words, .high = (uintptr_t)(words + 2)};
    struct registers registers = {0};
    registers_set(&registers, ARCH_SP, (uintptr_t)words);
    registers_set(&registers, ARCH_PC, 0x102b);
    if (!expression_evaluate(cursor_over(&expressions[_i].code), &registers, &bounds, NULL,
                             &result))
        result = FAILS;
    ck_assert_uint_eq(result, expressions[_i].result);
}
END_TEST

#define SAVE(number, words) DW_CFA_offset + (number), words
#define ADVANCE (DW_CFA_advance_loc + 4)
#define FRAME DW_CFA_def_cfa_offset, 16, SAVE(ARCH_FP, 2)
#define TWO_EXITS                                                             \
    ADVANCE, FRAME, ADVANCE, DW_CFA_remember_state, DW_CFA_def_cfa_offset, 8, \
        DW_CFA_restore + ARCH_FP, ADVANCE, DW_CFA_restore_state

static const struct {
    struct code code;
    uintptr_t address;
    unsigned kind; /* or FAILS */
    int cfa_offset, fp_words;
} programs[] = {
    {CODE(TWO_EXITS), 3, RULE_FROM_SP, 8, 0},
    {CODE(TWO_EXITS), 4, RULE_FROM_SP, 16, -1},
    {CODE(TWO_EXITS), 11, RULE_FROM_SP, 8, 0},
    {CODE(TWO_EXITS), 12, RULE_FROM_SP, 16, -1},
    {CODE(FRAME, DW_CFA_def_cfa_register, ARCH_FP), 0, RULE_FROM_FP, 16, -1},
    {CODE(DW_CFA_advance_loc2, 0, 1, FRAME), 255, RULE_FROM_SP, 8, 0},
    {CODE(DW_CFA_def_cfa_offset_sf, 0x7c), 0, RULE_FROM_SP, 32, 0},
    {CODE(DW_CFA_offset_extended, 72, 2, DW_CFA_GNU_args_size, 16), 0, RULE_FROM_SP, 8, 0},
    {CODE(DW_CFA_undefined, ARCH_RA), 0, RULE_END, 0, 0},
    {CODE(DW_CFA_def_cfa_register, 3), 0, RULE_GENERAL, 0, 0},
    {CODE(DW_CFA_register, ARCH_FP, 3), 0, RULE_GENERAL, 0, 0},
    {CODE(SAVE(ARCH_FP, 0xff), 1), 0, RULE_GENERAL, 0, 0},
#ifdef __x86_64__
    {CODE(DW_CFA_expression, ARCH_FP, 2, DW_OP_breg6, 0, DW_CFA_def_cfa_expression, 3, DW_OP_breg6,
          0x78, DW_OP_deref),
     0, RULE_REALIGNED, -8, 0},
#endif
    {CODE(DW_CFA_restore_state), 0, FAILS, 0, 0},
    {CODE(DW_CFA_def_cfa_expression, 9, 0), 0, FAILS, 0, 0},
    {CODE(DW_CFA_MIPS_advance_loc8, 0), 0, FAILS, 0, 0},
};

START_TEST(a_program_gives_its_rule_or_fails)
{
    static const struct code common = CODE(DW_CFA_def_cfa, ARCH_SP, 8, SAVE(ARCH_RA, 1));
    struct cfi_machine machine = {.entry = {.common_program = cursor_over(&common),
                                            .program = cursor_over(&programs[_i].code),
                                            .code_factor = 1,
                                            .data_factor = (uint64_t)-8,
                                            .return_register = ARCH_RA}};
    bool ran = cfi_run(&machine, programs[_i].address);
    struct rule rule = ran ? rule_from_row(&machine) : (struct rule){0};
    ck_assert_uint_eq(ran ? rule.kind : FAILS, programs[_i].kind);
    ck_assert_int_eq(rule.cfa_offset, programs[_i].cfa_offset);
    ck_assert_int_eq(rule.fp_words, programs[_i].fp_words);
}
END_TEST

START_TEST(an_entry_is_found_for_code_only)
{
    struct eh_frame_entry entry;
    uintptr_t function = (uintptr_t)cfi_run;
    ck_assert(eh_frame_find_loaded(function + 1, &entry));
    ck_assert_uint_eq(entry.function_start, function);
    ck_assert(!eh_frame_find_loaded((uintptr_t)programs, &entry));
    ck_assert(!eh_frame_find_loaded((uintptr_t)&entry, &entry));
}
END_TEST

START_TEST(a_torn_or_old_cache_entry_does_not_match)
{
    struct cfi_machine machine;
    uintptr_t frame = (uintptr_t)__builtin_return_address(0);
    uint64_t epoch = rule_epoch;
    struct rule found = rule_for(frame, epoch, &machine), cached;
    ck_assert(rule_entry_read(rule_set(frame), frame, epoch, &cached));
    ck_assert_mem_eq(&found, &cached, sizeof found);
    rule_forget_all();
    ck_assert(!rule_entry_read(rule_set(frame), frame, rule_epoch, &cached));
    rule_set(frame)->rule += 16;
    ck_assert(!rule_entry_read(rule_set(frame), frame, epoch, &cached));
}
END_TEST

START_TEST(the_cache_grows_and_keeps_its_entries)
{
    struct cfi_machine machine;
    struct rule cached;
    uintptr_t frame = 4 * RULE_SETS - 1;
    ck_assert_uint_lt(rule_set_mask, RULE_SETS - 1);
    /* Its set is always the last, which the other addresses miss. */
    rule_for(frame, rule_epoch, &machine);
    for (uintptr_t i = 0; i < 2 * RULE_SETS; i++)
        rule_for(8 * i, rule_epoch, &machine);
    ck_assert_uint_eq(rule_set_mask, RULE_SETS - 1);
    ck_assert(rule_entry_read(rule_set(frame), frame, rule_epoch, &cached));
}
END_TEST

static uint32_t stored_rule;

static uint64_t key_of(uintptr_t frame)
{
    return frame;
}

static uint32_t find_stored(uint64_t key)
{
    return key ? stored_rule : 0;
}

static void add_stored(uint64_t key, uint32_t packed)
{
    stored_rule = key ? packed : 0;
}

START_TEST(a_shared_rule_comes_back_whole_but_never_to_a_private_search)
{
    static const struct unwind_rule_store store = {key_of, find_stored, add_stored};
    struct cfi_machine machine;
    uintptr_t frame = (uintptr_t)__builtin_return_address(0), no_code = 8;
    unwind_share_rules(&store);
    struct rule computed = rule_find(frame, rule_epoch, &machine);
    ck_assert(stored_rule > 1 && stored_rule < 1 << UNWIND_PACKED_RULE_BITS);
    struct rule borrowed = rule_for(no_code, rule_epoch, &machine);
    ck_assert_mem_eq(&computed, &borrowed, sizeof computed);
    ck_assert_int_eq(rule_for(no_code, rule_private_epoch(), &machine).kind, RULE_LOST);
    unwind_share_rules(NULL);
    rule_forget_all();
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("call-frame information");
    tcase_add_loop_test(tests, an_expression_gives_its_value_or_fails, 0, COUNT(expressions));
    tcase_add_loop_test(tests, a_program_gives_its_rule_or_fails, 0, COUNT(programs));
    tcase_add_test(tests, an_entry_is_found_for_code_only);
    tcase_add_test(tests, a_torn_or_old_cache_entry_does_not_match);
    tcase_add_test(tests, the_cache_grows_and_keeps_its_entries);
    tcase_add_test(tests, a_shared_rule_comes_back_whole_but_never_to_a_private_search);
    return run_tests("unwind_cfi", tests);
}
