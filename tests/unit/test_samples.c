#include "export/watch/samples.h"

#include "tests/check_main.h"

/* One sample at each tick, for an hour, a day and a month of the watcher's slowest pace. */
static const uint64_t lives[] = {5600, 135000, 4000000};

START_TEST(a_long_series_covers_the_whole_life_and_is_dense_at_its_end)
{
    static struct sample samples[MAX_SAMPLES];
    uint64_t life = lives[_i];
    uint32_t count = 0;
    for (uint64_t time = 0; time <= life && count < MAX_SAMPLES; time++) {
        samples[count++].time = time;
        if (count == MAX_SAMPLES)
            count = samples_thin(samples, count);
    }
    ck_assert_uint_eq(samples[0].time, 0);
    ck_assert_uint_eq(samples[count - 1].time, life);
    for (uint32_t i = 1; i < count; i++) {
        uint64_t gap = samples[i].time - samples[i - 1].time, age = life - samples[i].time;
        ck_assert_uint_le(gap, life / 256);
        ck_assert_uint_le(gap, 1 + age / 16);
    }
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("samples");
    tcase_add_loop_test(tests, a_long_series_covers_the_whole_life_and_is_dense_at_its_end, 0,
                        sizeof lives / sizeof *lives);
    return run_tests("samples", tests);
}
