/* What the end-to-end tests cannot see of resymbolizing: that totals stay one to a stack. */
#include <check.h>
#include <dlfcn.h>
#include <link.h>

#include "export/trace/resymbolize.h"
#include "symbolize/base/memory.h"
#include "tests/check_main.h"
#include "tests/noinline.h"

static NOINLINE uint64_t return_offset(void)
{
    const struct link_map *program = dlopen(NULL, RTLD_NOW);
    return (uintptr_t)__builtin_return_address(0) - program->l_addr;
}

static void add_unnamed_totals(struct model *model, uint64_t offset, uint64_t time_ns)
{
    struct model_module module = {.path = model_add_string(model, "/proc/self/exe")};
    frame_id frame =
        model_add_frame(model, (struct model_frame){.offset = offset,
                                                    .module = model_add_module(model, module),
                                                    .function = model_add_string(model, "exe+0x1"),
                                                    .flags = FRAME_UNNAMED});
    stack_id stack = model_add_stack(model, &frame, 1, frame);
    VEC_PUSH(&model->totals.heap_sites,
             (struct model_heap_site){1, stack, .at_end = {100, 2, 50, 1}, .history = {50}});
    VEC_PUSH(&model->totals.call_totals,
             (struct model_call_total){1, stack, .holder_stack = stack, .count = 3,
                                       .max_ns = time_ns, .first_ns = time_ns, .last_ns = time_ns});
    module_outcomes outcomes = resymbolize(model);
    ck_assert_uint_eq(outcomes.count, 1);
    ck_assert_uint_eq(outcomes.items[0].improved, 1);
    VEC_FREE(&outcomes);
}

START_TEST(totals_of_stacks_that_become_equal_are_merged)
{
    struct model model;
    model_init(&model);
    uint64_t offset = return_offset();
    add_unnamed_totals(&model, offset, 7);
    add_unnamed_totals(&model, offset, 5);

    ck_assert_uint_eq(model.stacks.count, 2);
    const struct model_frame *caller = &model.frames.items[model.stacks.items[1].caller];
    ck_assert_str_eq(lbasename(model_string(&model, caller->file)), "test_resymbolize.c");
    ck_assert_uint_eq(model.totals.heap_sites.count, 1);
    const struct model_heap_site *site = model.totals.heap_sites.items;
    ck_assert(site->at_end.allocated_bytes == 200 && site->at_end.frees == 2);
    ck_assert_uint_eq(site->history[0], 100);
    ck_assert_uint_eq(model.totals.call_totals.count, 1);
    const struct model_call_total *total = model.totals.call_totals.items;
    ck_assert(total->stack == 1 && total->holder_stack == 1 && total->count == 6);
    ck_assert(total->first_ns == 5 && total->last_ns == 7 && total->max_ns == 7);
    model_free(&model);
}
END_TEST

START_TEST(a_size_may_come_before_a_string_in_a_format)
{
    char *text = xasprintf("%zu %s %.*s", (size_t)3, "of", 2, (const char[]){'u', 's'});
    ck_assert_str_eq(text, "3 of us");
    free(text);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("resymbolize");
    tcase_add_test(tests, totals_of_stacks_that_become_equal_are_merged);
    tcase_add_test(tests, a_size_may_come_before_a_string_in_a_format);
    return run_tests("resymbolize", tests);
}
