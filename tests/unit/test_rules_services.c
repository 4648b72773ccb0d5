/* spin and unreaped. */
#include <errno.h>

#include "tests/model/builder.h"

/* ---- spin ---- */

static struct model_spin *add_spin(const char *stack, uint64_t running_ns, uint64_t calls)
{
    VEC_PUSH(&model.totals.spins,
             (struct model_spin){1, at(stack), text("poll"), .start_ns = SECOND,
                                 .end_ns = SECOND + running_ns, .calls = calls,
                                 .spun_ns = running_ns, .running_ns = running_ns});
    return VEC_LAST(&model.totals.spins);
}

START_TEST(a_spin_gives_its_count_its_errno_and_its_share_of_a_core)
{
    struct model_spin *spin = add_spin("serve main", SECONDS(3), 3000000);
    spin->end_ns = SECONDS(5);
    spin->error = EBADF;
    EXPECT("spin serve");
    EXPECT_SAYS(0, "EBADF: 3,000,000 calls used 75% of a core for 4.0 s");
}
END_TEST

START_TEST(a_short_backoff_is_no_spin_even_if_it_waited_long_for_a_core)
{
    struct model_spin *spin = add_spin("retry main", SECONDS(0.05), 50000);
    spin->spun_ns = SECONDS(3);
    EXPECT_HEALTH();
}
END_TEST

START_TEST(work_between_polls_is_no_spin_unless_their_events_are_ignored)
{
    struct model_spin *spin = add_spin("step main", SECONDS(3), 30000);
    EXPECT_HEALTH();
    spin->prompted_calls = spin->calls;
    EXPECT("spin step");
}
END_TEST

START_TEST(a_spin_on_a_busy_machine_says_what_it_was_given)
{
    struct model_spin *spin = add_spin("serve main", SECONDS(1), 1000000);
    spin->spun_ns = SECONDS(4);
    spin->end_ns = SECONDS(5);
    EXPECT("spin serve");
    EXPECT_SAYS(0, "wanted 100% of a core for 4.0 s");
    EXPECT_SAYS(0, "the busy machine gave them 25%");
}
END_TEST

START_TEST(the_callbacks_of_a_job_are_no_spin_unless_events_are_ignored)
{
    struct model_spin *spin = add_spin("BaseEventLoop._run_once main", SECONDS(3), 300000);
    EXPECT("");
    spin->prompted_calls = spin->calls;
    EXPECT("spin BaseEventLoop._run_once");
}
END_TEST

START_TEST(a_wrapper_that_others_wait_in_does_not_spin)
{
    add_spin("await drain run main", SECONDS(3), 3000000);
    EXPECT("spin await");
    WAITS("poll", "await serve run:2 main", .count = 100, .idle_waits = 100);
    EXPECT("spin drain");
}
END_TEST

/* ---- unreaped ---- */

/* They end evenly from then until the end of the run. */
static void leave_behind(const char *stack, bool is_thread, uint64_t count, uint64_t from_ns)
{
    for (uint64_t i = 0; i < count; i++)
        VEC_PUSH(&model.totals.unreaped,
                 (struct model_unreaped){1, at(stack), is_thread,
                                         from_ns + (RUN_NS - from_ns) / count * i, RUN_NS, 1,
                                         is_thread ? 8 * MB : 0, 1});
}

START_TEST(each_kind_says_what_is_missing)
{
    leave_behind("open_session main", true, 100, 0);
    leave_behind("notify main", false, 20, 0);
    EXPECT("unreaped open_session; unreaped notify");
    EXPECT_SAYS(0, "100 threads ended without a join or detach; their stacks keep 800 MB");
    EXPECT_SAYS(1, "20 children ended without a wait");
}
END_TEST

START_TEST(a_few_and_those_just_before_the_exit_are_no_pile)
{
    leave_behind("start_helper main", true, 2, 0);
    leave_behind("start_workers main", true, 64, SECONDS(9.5));
    EXPECT_HEALTH();
}
END_TEST

START_TEST(a_thread_that_is_joining_its_threads_will_come_to_the_rest)
{
    leave_behind("start_workers main", true, 16, SECOND);
    struct model_blocked join = {1,
                                 add_thread(),
                                 text("pthread_join"),
                                 .stack = at("finish main:2"),
                                 .start_ns = SECONDS(9),
                                 .category = CATEGORY_WAIT};
    VEC_PUSH(&model.blocked, join);
    EXPECT_HEALTH();
    model.blocked.items->stack = at("supervise");
    EXPECT("unreaped start_workers");
}
END_TEST

START_TEST(a_wrapper_whose_other_callers_reap_is_passed)
{
    leave_behind("spawn notify run main", false, 20, 0);
    EXPECT("unreaped spawn");
    VEC_PUSH(&model.totals.unreaped,
             (struct model_unreaped){1, at("spawn check run:2 main"), .endings = 20});
    EXPECT("unreaped notify");
}
END_TEST

int main(void)
{
    TCase *tests = builder_tests("rules_services");
    tcase_add_test(tests, a_spin_gives_its_count_its_errno_and_its_share_of_a_core);
    tcase_add_test(tests, a_short_backoff_is_no_spin_even_if_it_waited_long_for_a_core);
    tcase_add_test(tests, work_between_polls_is_no_spin_unless_their_events_are_ignored);
    tcase_add_test(tests, a_spin_on_a_busy_machine_says_what_it_was_given);
    tcase_add_test(tests, the_callbacks_of_a_job_are_no_spin_unless_events_are_ignored);
    tcase_add_test(tests, a_wrapper_that_others_wait_in_does_not_spin);
    tcase_add_test(tests, each_kind_says_what_is_missing);
    tcase_add_test(tests, a_few_and_those_just_before_the_exit_are_no_pile);
    tcase_add_test(tests, a_thread_that_is_joining_its_threads_will_come_to_the_rest);
    tcase_add_test(tests, a_wrapper_whose_other_callers_reap_is_passed);
    return run_tests("rules_services", tests);
}
