/* stall. */
#include "tests/model/builder.h"

enum { ALL_MARKS = 0xffff };

/* A loop whose turns usually take 1 ms stayed away for a second, from this one on. */
static struct model_stall turn_at(double second)
{
    WAITS("poll", "loop main", .count = 1000, .idle_waits = 1000, .total_ns = SECOND);
    return (struct model_stall){.stack = at("loop main"),
                                .process = 1,
                                .loop = at("loop main"),
                                .poll = text("poll"),
                                .start_ns = SECONDS(second),
                                .end_ns = SECONDS(second + 1),
                                .held_ns = SECOND,
                                .short_turns = 1000,
                                .long_turns = 1,
                                .usual_ns = MS};
}

/* `call` is NULL for computing. */
static void see(struct model_stall turn, const char *stack, const char *call, uint64_t marks)
{
    TOTALS_ADD(&model.totals, stalls, &turn);
    turn.stack = at(stack);
    turn.call = text(call);
    turn.marks = marks;
    turn.marked_ns = turn.held_ns * __builtin_popcountll(marks) / __builtin_popcount(ALL_MARKS);
    TOTALS_ADD(&model.totals, stalls, &turn);
}

START_TEST(what_holds_up_a_loop_gets_the_blame)
{
    see(turn_at(2), "save handle loop:2 main", "fsync", ALL_MARKS);
    see(turn_at(6), "save handle loop:2 main", "fsync", ALL_MARKS);
    EXPECT("stall save");
    EXPECT_SAYS(0, "kept the loop from poll for 1.0 s at 2.00 s, and 1 more time");
    EXPECT_SAYS(0, "in fsync");
}
END_TEST

START_TEST(a_stall_is_as_long_as_its_clients_waited)
{
    struct model_stall turn = turn_at(2);
    turn.end_ns = SECONDS(6);
    turn.runnable_ns = 3ull * SECOND;
    see(turn, "save loop:2 main", NULL, ALL_MARKS);
    EXPECT("stall save");
    EXPECT_SAYS(0, "for 4.0 s (3.0 s of it waiting for a core) at 2.00 s");
}
END_TEST

static const struct {
    uint64_t held_ms, usual_ms, long_turns;
} ordinary[] = {{100, 1, 1}, {1000, 100, 1}, {1000, 1, 500}};

START_TEST(a_turn_that_is_short_usual_or_frequent_is_no_stall)
{
    struct model_stall turn = turn_at(2);
    turn.held_ns = ordinary[_i].held_ms * MS;
    turn.usual_ns = ordinary[_i].usual_ms * MS;
    turn.long_turns = ordinary[_i].long_turns;
    see(turn, "save loop:2 main", "fsync", ALL_MARKS);
    EXPECT_HEALTH();
}
END_TEST

START_TEST(a_helper_that_is_called_again_and_again_keeps_nobody)
{
    see(turn_at(2), "compare list_keys loop:2 main", NULL, 0x7777);
    see(turn_at(2), "list_keys:2 loop:2 main", NULL, 0x8888);
    EXPECT("stall list_keys");
    EXPECT_SAYS(0, "computing");
}
END_TEST

START_TEST(a_call_that_is_slow_for_one_caller_only_is_that_callers)
{
    see(turn_at(2), "put checkpoint loop:2 main", "write", ALL_MARKS);
    WRITES("put checkpoint loop:2 main", "/db", FILE_STORED, .count = 1, .total_ns = SECOND);
    EXPECT("stall put");
    WRITES("put reply loop:3 main", "/log", FILE_STORED, .count = 900, .total_ns = MS);
    EXPECT("stall checkpoint");
}
END_TEST

START_TEST(a_turn_that_nobody_saw_names_the_loop)
{
    struct model_stall turn = turn_at(2);
    turn.running_ns = turn.held_ns;
    VEC_PUSH(&model.totals.stalls, turn);
    EXPECT("stall loop");
    EXPECT_SAYS(0, "computing; add --cpu to see where");
}
END_TEST

START_TEST(two_functions_of_one_name_are_two_stalls)
{
    see(turn_at(2), "disk.c/flush loop:2 main", "fsync", ALL_MARKS);
    see(turn_at(6), "net.c/flush loop:3 main", "send", ALL_MARKS);
    EXPECT("stall flush; stall flush");
}
END_TEST

static const struct {
    bool is_stall;
    enum file_kind input;
} inputs[] = {{true, FILE_STREAM_SOCKET}, {false, FILE_PIPE}, {false, FILE_EVENTS}};

START_TEST(a_loop_that_never_idles_stalls_only_if_it_has_clients)
{
    see(turn_at(2), "save loop:2 main", "fsync", ALL_MARKS);
    model.totals.call_totals.items->idle_waits = 0;
    READS("take loop:3 main", "input", inputs[_i].input, .count = 100, .last_ns = SECOND);
    WRITES("answer loop:4 main", "input", inputs[_i].input, .count = 1);
    EXPECT(inputs[_i].is_stall ? "stall save" : "");
    model.narrowed = &(struct model_capture){.end_ns = RUN_NS};
    EXPECT("stall save");
}
END_TEST

START_TEST(a_shell_may_wait_for_the_command_that_was_typed)
{
    see(turn_at(2), "run loop:2 main", "waitpid", ALL_MARKS);
    WAITS("waitpid", "run loop:2 main", .count = 1, .total_ns = SECOND);
    add_process("make")->parent = 1;
    EXPECT("stall run");
    READS("take loop:3 main", "/dev/pts/0", FILE_DEVICE, .count = 100, .bytes = 100)->process = 1;
    EXPECT_HEALTH();
}
END_TEST

int main(void)
{
    TCase *tests = builder_tests("rules_time");
    tcase_add_test(tests, what_holds_up_a_loop_gets_the_blame);
    tcase_add_test(tests, a_stall_is_as_long_as_its_clients_waited);
    tcase_add_loop_test(tests, a_turn_that_is_short_usual_or_frequent_is_no_stall, 0,
                        ARRAY_SIZE(ordinary));
    tcase_add_test(tests, a_helper_that_is_called_again_and_again_keeps_nobody);
    tcase_add_test(tests, a_call_that_is_slow_for_one_caller_only_is_that_callers);
    tcase_add_test(tests, a_turn_that_nobody_saw_names_the_loop);
    tcase_add_test(tests, two_functions_of_one_name_are_two_stalls);
    tcase_add_loop_test(tests, a_loop_that_never_idles_stalls_only_if_it_has_clients, 0,
                        ARRAY_SIZE(inputs));
    tcase_add_test(tests, a_shell_may_wait_for_the_command_that_was_typed);
    return run_tests("rules_time", tests);
}
