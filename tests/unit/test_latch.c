/* A latch keeps threads apart, whatever jumps out of it or stands still inside it. */
#include <pthread.h>

#include "preload/base/latch.h"
#include "tests/check_main.h"
#include "tests/recorder/support.h"

enum { ROUNDS = 20000 };

static latch lock;
static long count;

static void *take(void *unused)
{
    (void)unused;
    return (void *)(intptr_t)latch_take(&lock);
}

/* The thread ends without dropping it. */
static bool another_thread_takes_it(void)
{
    pthread_t thread;
    void *taken;
    ck_assert(pthread_create(&thread, NULL, take, NULL) == 0 && pthread_join(thread, &taken) == 0);
    return taken;
}

static void count_up(int racer)
{
    (void)racer;
    for (int i = 0; i < ROUNDS; i++) {
        while (!latch_take(&lock))
            continue;
        count++;
        latch_drop(&lock);
    }
}

START_TEST(racing_threads_take_turns)
{
    race(count_up);
    ck_assert_int_eq(count, RACING_THREADS * ROUNDS);
    ck_assert_uint_eq(lock, LATCH_FREE);
}
END_TEST

START_TEST(a_jump_out_of_a_wait_leaves_the_holders_latch_alone)
{
    race(count_up);
    count_up(0);
    ck_assert(another_thread_takes_it());
    uint32_t held = lock;
    latch_user.held = &lock; /* as it is during the wait */
    latch_drop(&lock);
    ck_assert(lock == held && !latch_user.held);
}
END_TEST

START_TEST(a_holder_that_stands_still_is_given_up_until_it_goes_on)
{
    race(count_up);
    ck_assert(latch_take(&lock));
    ck_assert(!another_thread_takes_it());
    ck_assert(lock & LATCH_STUCK);
    latch_drop(&lock);
    ck_assert(another_thread_takes_it());
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("latch");
    tcase_add_test(tests, racing_threads_take_turns);
    tcase_add_test(tests, a_jump_out_of_a_wait_leaves_the_holders_latch_alone);
    tcase_add_test(tests, a_holder_that_stands_still_is_given_up_until_it_goes_on);
    return run_tests("latch", tests);
}
