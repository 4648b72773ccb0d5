/* Which findings are one, their order, and what was unseen. */
#include "tests/model/builder.h"

static void leak(const char *stack, uint64_t kilobytes)
{
    HEAP(stack, kilobytes * KB, kilobytes * KB, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1);
    add_loss(stack, kilobytes * KB, 1);
}

static const struct {
    const char *first, *program, *second, *verdict;
} leakers[] = {
    {"main", "app", "main", "leak main"},
    {"main", "upload", "main", "leak main; leak main"},
    {"disk.c/init main", "app", "net.c/init main", "leak init; leak init"},
    {"libdb.so/query main", "upload", "libdb.so/query main", "leak query"},
    {"libdb.so/init main", "app", "libnet.so/init main", "leak init; leak init"},
};

START_TEST(processes_share_a_finding_only_in_the_same_function)
{
    leak(leakers[_i].first, 70);
    add_process(leakers[_i].program);
    leak(leakers[_i].second, 300);
    EXPECT(leakers[_i].verdict);
    ck_assert_uint_eq(finding(0)->process, 2);
    EXPECT_SAYS(0, strchr(leakers[_i].verdict, ';') ? "pid 200]" : "pid 200, and 1 other process]");
}
END_TEST

START_TEST(copies_of_one_build_are_one_program)
{
    leak("main", 70);
    add_process("copy");
    leak("main", 70);
    VEC_EACH (module, &model.modules)
        module->build_id = module->path ? text("0123") : 0;
    EXPECT("leak main");
}
END_TEST

START_TEST(two_functions_of_one_name_in_a_process_are_two)
{
    leak("disk.c/init main", 70);
    leak("net.c/init main:2", 300);
    EXPECT("leak init; leak init");
    EXPECT_SAYS(0, "net.c");
    EXPECT_SAYS(1, "disk.c");
}
END_TEST

START_TEST(a_function_is_no_wrapper_for_its_namesakes_innocent_caller)
{
    leak("disk.c/init start main", 70);
    add_passing_blocks("net.c/init dial main", KB, 1000);
    EXPECT("leak init");
}
END_TEST

START_TEST(what_was_unseen_is_said_once_and_last)
{
    for (process_id id = 0; id < 2; id++)
        VEC_PUSH(&model.notes, (struct model_note){NOTE_UNSEEN, id, text("it uses io_uring")});
    VEC_PUSH(&model.notes, (struct model_note){NOTE_LIMIT, 0, text("the ring wrapped")});
    leak("load main", 1);
    EXPECT("leak load; unseen");
    ck_assert_str_eq(finding(1)->message, "it uses io_uring");
    ck_assert_uint_eq(finding_tables(finding(0)) | finding_tables(finding(1)), 0);
}
END_TEST

START_TEST(a_group_of_folded_processes_is_not_judged)
{
    leak("load main", 70);
    process()->is_group = true;
    EXPECT_HEALTH();
}
END_TEST

int main(void)
{
    TCase *tests = builder_tests("rules_together");
    tcase_add_loop_test(tests, processes_share_a_finding_only_in_the_same_function, 0,
                        ARRAY_SIZE(leakers));
    tcase_add_test(tests, copies_of_one_build_are_one_program);
    tcase_add_test(tests, two_functions_of_one_name_in_a_process_are_two);
    tcase_add_test(tests, a_function_is_no_wrapper_for_its_namesakes_innocent_caller);
    tcase_add_test(tests, what_was_unseen_is_said_once_and_last);
    tcase_add_test(tests, a_group_of_folded_processes_is_not_judged);
    return run_tests("rules_together", tests);
}
