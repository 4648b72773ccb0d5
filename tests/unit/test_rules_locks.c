/* contention and deadlock. */
#include "tests/model/builder.h"

/* ---- contention ---- */

static struct model_variable named(const char *symbol, uint64_t address)
{
    return (struct model_variable){text(symbol), address};
}

/* A thread waited 100 times, for so long in all, while `holder` had the lock. */
static struct model_call_total *contend(const char *lock, struct model_variable variable,
                                        const char *holder, double seconds)
{
    return CALLS("pthread_mutex_lock", "look_up serve", lock, .category = CATEGORY_LOCK,
                 .holder_stack = holder ? at(holder) : 0, .count = 100,
                 .total_ns = SECONDS(seconds), .variable = variable);
}

static struct model_call_total *contend_for_table(const char *holder, double seconds)
{
    return contend("table", named("table", 64), holder, seconds);
}

START_TEST(the_holder_of_a_contended_lock_gets_the_blame)
{
    contend_for_table("rebuild main", 3);
    EXPECT("contention rebuild");
    EXPECT_SAYS(0, "table: 100 waits took 3.0 s, 30% of the waiters' time");
}
END_TEST

START_TEST(a_holder_that_blocks_is_accused_of_less)
{
    struct model_call_total *waits = contend_for_table("save main", 0.6);
    EXPECT_HEALTH();
    waits->holder_context = at("save:2 main");
    IO("fsync", ACTION_SYNC, "save:2 main", "/db", FILE_STORED, .count = 100, .total_ns = SECOND);
    EXPECT("contention save");
    EXPECT_SAYS(0, "held it, in fsync");
}
END_TEST

START_TEST(a_holder_that_waits_for_another_thread_is_judged_as_one_that_computes)
{
    struct model_call_total *waits = contend_for_table("link main", 0.6);
    waits->holder_context = at("link:2 main");
    WAITS("pthread_cond_wait", "link:2 main", .count = 100, .total_ns = SECOND,
          .traits = TRAIT_AWAITS_SIGNAL);
    EXPECT_HEALTH();
    model.totals.call_totals.items->total_ns = SECONDS(3);
    EXPECT("contention link");
    EXPECT_SAYS(0, "held it, in pthread_cond_wait");
}
END_TEST

START_TEST(a_holders_calls_may_add_up_to_hours)
{
    contend_for_table("save main", 3)->holder_context = at("save:2 main");
    IO("fsync", ACTION_SYNC, "save:2 main", "/db", FILE_STORED, .count = 100,
       .total_ns = (1ull << 32) * 1000);
    EXPECT("contention save");
    EXPECT_SAYS(0, "held it, in fsync");
}
END_TEST

START_TEST(very_short_waits_must_take_a_larger_share)
{
    contend_for_table("push main", 2)->count = 100000;
    EXPECT_HEALTH();
    model.totals.call_totals.items->total_ns = SECONDS(4);
    EXPECT("contention push");
}
END_TEST

START_TEST(waits_for_the_gil_must_take_a_larger_share)
{
    struct model_call_total *waits = contend_for_table("crunch main", 2);
    EXPECT("contention crunch");
    waits->traits = TRAIT_HANDS_OVER;
    EXPECT_HEALTH();
    waits->total_ns = SECONDS(4);
    EXPECT("contention crunch");
}
END_TEST

START_TEST(a_job_does_not_wait_for_the_thread_that_shows_its_progress)
{
    thread_id worker = add_thread();
    model.threads.items[worker].time.running_ns = RUN_NS;
    contend_for_table("crunch main", 4);
    split_time(WAITS("usleep", "tick serve", .count = 100, .idle_waits = 100, .total_ns = SECOND),
               0, SECOND);
    EXPECT("contention crunch");
    model.threads.items[worker].tid = process()->timeline_pid;
    EXPECT_HEALTH();
    model.threads.items[worker].time.wait_ns = SECOND;
    EXPECT("contention crunch");
    WAITS("drop_gil", "crunch main", .count = 100, .total_ns = SECOND, .traits = TRAIT_HANDS_OVER);
    EXPECT_HEALTH();
    kill_process();
    EXPECT("contention crunch");
}
END_TEST

START_TEST(a_holder_that_had_no_core_is_not_to_blame)
{
    contend_for_table("rebuild main", 3);
    process()->busy_time = (struct model_time){
        .running_ns = SECOND / 20, .runnable_ns = SECOND, .lock_ns = SECONDS(9)};
    EXPECT_HEALTH();
}
END_TEST

START_TEST(a_sleepy_waiter_does_not_share_the_holders_lack_of_a_core)
{
    split_time(contend_for_table("rebuild main", 3), 0, SECONDS(3));
    VEC_LAST(&model.totals.call_times)->is_busy = false;
    process()->busy_time = (struct model_time){.running_ns = SECONDS(2), .runnable_ns = SECONDS(8)};
    process()->time = process()->busy_time;
    process()->time.lock_ns = SECONDS(3);
    process()->time.wait_ns = SECONDS(7);
    process()->work_ns = SECONDS(2);
    EXPECT_HEALTH();
    model.totals.call_times.items->is_busy = true;
    EXPECT("contention rebuild");
}
END_TEST

START_TEST(a_wrapper_shows_by_its_innocent_callers)
{
    contend_for_table("enter rebuild main", 3)->stack = at("enter look_up serve");
    EXPECT("contention rebuild");
}
END_TEST

START_TEST(without_a_holder_the_waiter_is_named)
{
    contend("/run/app.lock", named("/run/app.lock", 0), NULL, 3);
    EXPECT("contention look_up");
    EXPECT_SAYS(0, "its holder was not seen");
}
END_TEST

static const struct {
    const char *verdict;
    struct {
        const char *name, *symbol;
        uint64_t address;
        const char *holder;
    } locks[2];
} pairs[] = {
    /* An array; two variables; and two of one name, in different files. */
    {"contention put",
     {{"stripes", "stripes", 64, "put a"}, {"stripes+0x28", "stripes", 64, "put b"}}},
    {"contention put; contention put",
     {{"left", "left", 64, "put a"}, {"right", "right", 8, "put a"}}},
    {"contention get; contention put",
     {{"lock", "lock", 64, "put a"}, {"lock", "lock", 8, "get a"}}},
    /* On the heap. */
    {"contention put", {{"0x10", NULL, 0, "put a"}, {"0x80", NULL, 0, "put b"}}},
    {"contention put; contention get", {{"0x10", NULL, 0, "put a"}, {"0x80", NULL, 0, "get a"}}},
    /* Static, in a stripped module. */
    {"contention ?1; contention ?2",
     {{"app+0x8", NULL, 8, "?1 ?3"}, {"app+0x9", NULL, 9, "?2 ?3"}}},
    {"contention ?1; contention ?1",
     {{"app+0x8", NULL, 8, "?1 ?3"}, {"app+0x9", NULL, 9, "?1 ?4"}}},
    {"contention ?1", {{"app+0x8", NULL, 8, "?1 ?3"}, {"app+0x9", NULL, 9, "?1 ?3"}}},
};

START_TEST(locks_are_one_by_their_variable_or_else_by_their_holder)
{
    for (int i = 0; i < 2; i++)
        contend(pairs[_i].locks[i].name,
                named(pairs[_i].locks[i].symbol, pairs[_i].locks[i].address),
                pairs[_i].locks[i].holder, 3);
    EXPECT(pairs[_i].verdict);
}
END_TEST

START_TEST(taking_turns_at_a_slow_reader_is_no_contention)
{
    struct model_call_total *waits = contend_for_table("print main", 3);
    EXPECT("contention print");
    waits->action = ACTION_AWAIT_READER;
    EXPECT_HEALTH();
    contend_for_table("print main", 2); /* before its threads had written */
    EXPECT_HEALTH();
}
END_TEST

START_TEST(a_job_that_its_reader_holds_up_gains_nothing_from_a_lock)
{
    contend_for_table("merge main", 15);
    EXPECT("contention merge");
    split_time(
        WRITES("emit main", "pipe", FILE_PIPE, .count = 100, .bytes = MB, .total_ns = SECONDS(8)),
        0, SECONDS(8));
    EXPECT_HEALTH();
    serve();
    EXPECT("contention merge");
}
END_TEST

START_TEST(a_mutex_that_parks_a_thread_is_no_contention)
{
    struct model_call_total *waits = contend_for_table("start_helper main", 9);
    waits->holder_context = at("serve main:2");
    EXPECT("contention start_helper");
    waits->traits = TRAIT_BORN_UNDER;
    EXPECT_HEALTH();
}
END_TEST

START_TEST(the_waits_of_all_processes_for_a_shared_lock_are_one_finding)
{
    for (int i = 0; i < 3; i++) {
        contend("0x7f00", named(NULL, 0), "compact main", 3)->action = ACTION_SHARED_LOCK;
        add_process("app");
    }
    EXPECT("contention compact");
    EXPECT_SAYS(0, "300 waits took 9.0 s");
}
END_TEST

/* ---- deadlock ---- */

enum { FIRST = 1, SECOND_THREAD };

/* The thread has been in this call since the middle of the run. */
static struct model_blocked *block(thread_id thread, const char *name, const char *stack)
{
    while (model.threads.count <= SECOND_THREAD)
        add_thread();
    kill_process();
    struct model_blocked call = {.thread = thread,
                                 .name = text(name),
                                 .stack = at(stack),
                                 .start_ns = RUN_NS / 2 + thread,
                                 .category = CATEGORY_WAIT};
    VEC_PUSH(&model.blocked, call);
    return VEC_LAST(&model.blocked);
}

static struct model_blocked *want(thread_id thread, const char *stack, const char *lock,
                                  thread_id holder, const char *taken_in)
{
    struct model_blocked *call = block(thread, "pthread_mutex_lock", stack);
    call->category = CATEGORY_LOCK;
    call->object = text(lock);
    call->holder = holder;
    call->holder_stack = at(taken_in);
    call->facts = HOLDER_LIVES;
    return call;
}

START_TEST(a_cycle_is_a_deadlock_unless_a_wait_has_a_deadline)
{
    want(FIRST, "audit:2 main", "ledger", SECOND_THREAD, "transfer");
    struct model_blocked *last = want(SECOND_THREAD, "transfer:2 work", "accounts", FIRST, "audit");
    EXPECT("deadlock transfer");
    EXPECT_SAYS(0, "holds ledger and wants accounts; audit");
    last->traits = TRAIT_TIMED;
    EXPECT_HEALTH();
}
END_TEST

START_TEST(a_young_cycle_in_a_snapshot_may_be_over)
{
    want(FIRST, "audit:2 main", "ledger", SECOND_THREAD, "transfer");
    want(SECOND_THREAD, "transfer:2 work", "accounts", FIRST, "audit")->start_ns = RUN_NS - 1000;
    process()->end = END_RUNNING;
    EXPECT_HEALTH();
}
END_TEST

START_TEST(a_join_can_close_a_cycle)
{
    want(FIRST, "flush work", "log", SECOND_THREAD, "stop");
    block(SECOND_THREAD, "pthread_join", "stop:2 main")->holder = FIRST;
    EXPECT("deadlock stop");
    EXPECT_SAYS(0, "holds log and joins thread");
}
END_TEST

START_TEST(a_thread_can_wait_for_itself)
{
    want(FIRST, "count main:2", "table", FIRST, "evict");
    EXPECT("deadlock evict");
    EXPECT_SAYS(0, "which it already holds: evict main.c:1 locked it earlier");
}
END_TEST

START_TEST(a_lock_is_lost_if_its_holder_has_ended)
{
    struct model_blocked *waiter = want(FIRST, "list main", "table", SECOND_THREAD, "add work");
    EXPECT_HEALTH();
    waiter->facts = HOLDER_ENDED;
    EXPECT("deadlock add");
    EXPECT_SAYS(0, "left locked when it ended");
    process()->end = END_EXIT;
    EXPECT_HEALTH();
}
END_TEST

static const struct {
    const char *verdict, *taker, *holder_is_in;
    uint8_t facts;
} holds[] = {
    {"deadlock add", "add", "serve work", HOLDER_CALL_IS_NEW | HOLDER_WENT_BACK},
    {"deadlock add", "add", "serve work", HOLDER_CALL_IS_NEW},
    {"", "add", "serve work", 0},                  /* it always makes this call under the lock */
    {"", "add", "add:2 work", HOLDER_CALL_IS_NEW}, /* the function has not returned */
    {"", "db_lock", "serve work", HOLDER_CALL_IS_NEW}, /* it is meant to return with the lock */
    {"", "list", "serve work", HOLDER_CALL_IS_NEW},    /* the waiter comes through it too */
};

START_TEST(a_lock_is_forgotten_if_its_taker_has_returned)
{
    want(FIRST, "list main", "table", SECOND_THREAD, holds[_i].taker)->facts |= holds[_i].facts;
    block(SECOND_THREAD, "poll", holds[_i].holder_is_in);
    EXPECT(holds[_i].verdict);
}
END_TEST

START_TEST(a_holder_that_awaits_a_signal_keeps_out_its_sender)
{
    want(FIRST, "produce main", "queue", SECOND_THREAD, "consume");
    struct model_blocked *holder = block(SECOND_THREAD, "sem_wait", "consume:2 work");
    EXPECT_HEALTH();
    holder->traits = TRAIT_AWAITS_SIGNAL;
    EXPECT("deadlock consume");
}
END_TEST

START_TEST(idle_threads_are_a_deadlock_only_in_a_standstill)
{
    block(FIRST, "pthread_cond_wait", "await_results main")->object = text("0x7f00");
    struct model_blocked *worker = block(SECOND_THREAD, "pthread_cond_wait", "take_job work");
    worker->variable.symbol = worker->object = text("has_jobs");
    EXPECT_HEALTH();
    VEC_EACH (call, &model.blocked)
        call->facts = BLOCKED_IN_STANDSTILL;
    EXPECT("deadlock take_job");
    ck_assert_str_eq(finding(0)->message,
                     "no thread can go on: take_job main.c:1 waits in pthread_cond_wait for "
                     "has_jobs; await_results main.c:1 waits in pthread_cond_wait");
}
END_TEST

START_TEST(a_deadlock_explains_the_waits_for_its_lock)
{
    contend_for_table("evict main", 5);
    want(FIRST, "count main:2", "table", FIRST, "evict");
    EXPECT("deadlock evict");
}
END_TEST

int main(void)
{
    TCase *tests = builder_tests("rules_locks");
    tcase_add_test(tests, the_holder_of_a_contended_lock_gets_the_blame);
    tcase_add_test(tests, a_holder_that_blocks_is_accused_of_less);
    tcase_add_test(tests, a_holder_that_waits_for_another_thread_is_judged_as_one_that_computes);
    tcase_add_test(tests, a_holders_calls_may_add_up_to_hours);
    tcase_add_test(tests, very_short_waits_must_take_a_larger_share);
    tcase_add_test(tests, waits_for_the_gil_must_take_a_larger_share);
    tcase_add_test(tests, a_job_does_not_wait_for_the_thread_that_shows_its_progress);
    tcase_add_test(tests, a_holder_that_had_no_core_is_not_to_blame);
    tcase_add_test(tests, a_sleepy_waiter_does_not_share_the_holders_lack_of_a_core);
    tcase_add_test(tests, a_wrapper_shows_by_its_innocent_callers);
    tcase_add_test(tests, without_a_holder_the_waiter_is_named);
    tcase_add_loop_test(tests, locks_are_one_by_their_variable_or_else_by_their_holder, 0,
                        ARRAY_SIZE(pairs));
    tcase_add_test(tests, taking_turns_at_a_slow_reader_is_no_contention);
    tcase_add_test(tests, a_job_that_its_reader_holds_up_gains_nothing_from_a_lock);
    tcase_add_test(tests, a_mutex_that_parks_a_thread_is_no_contention);
    tcase_add_test(tests, the_waits_of_all_processes_for_a_shared_lock_are_one_finding);
    tcase_add_test(tests, a_cycle_is_a_deadlock_unless_a_wait_has_a_deadline);
    tcase_add_test(tests, a_young_cycle_in_a_snapshot_may_be_over);
    tcase_add_test(tests, a_join_can_close_a_cycle);
    tcase_add_test(tests, a_thread_can_wait_for_itself);
    tcase_add_test(tests, a_lock_is_lost_if_its_holder_has_ended);
    tcase_add_loop_test(tests, a_lock_is_forgotten_if_its_taker_has_returned, 0, ARRAY_SIZE(holds));
    tcase_add_test(tests, a_holder_that_awaits_a_signal_keeps_out_its_sender);
    tcase_add_test(tests, idle_threads_are_a_deadlock_only_in_a_standstill);
    tcase_add_test(tests, a_deadlock_explains_the_waits_for_its_lock);
    return run_tests("rules_locks", tests);
}
