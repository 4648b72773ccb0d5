/* The history of a heap row over long runs, and the test for growth on it. */
#include <math.h>

#include "export/analysis/rules/memory/rise.h"
#include "preload/format/history.h"
#include "tests/model/builder.h"

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, WEEK = 7 * DAY };
enum { TOP_SCALE = 37 }; /* for ticks of 1 ns */

/* Megabytes, this many seconds before the end of a run that is that long. */
typedef double story(double left, double length);

static double late_leak(double left, double length)
{
    (void)length;
    return 500 + fmax(HOUR - left, 0) / MINUTE;
}

static double leak_from_the_start(double left, double length)
{
    return (length - left) / HOUR;
}

static double leak_in_a_cache(double left, double length)
{
    return late_leak(left, length) + 2 * sin(left / 97);
}

static double leak_that_stopped(double left, double length)
{
    return late_leak(fmax(left - DAY, 0), length);
}

static double cache_that_filled(double left, double length)
{
    return 500 * (1 - exp(-10 * (length - left) / length));
}

static double burst_in_flight(double left, double length)
{
    (void)length;
    return 500 + fmax(MINUTE - left, 0);
}

static double batch_of_each_day(double left, double length)
{
    (void)length;
    return 100 - fmod(left, DAY) / DAY * 100;
}

/* Gives the latest process that age, and a site whose points follow the story. */
static void live_through(story *tell, double length)
{
    uint64_t age = SECONDS(length);
    uint32_t period = history_period(age, TOP_SCALE);
    unsigned scale = period_scale(period), finest = finest_scale(scale, TOP_SCALE);
    model.run.end_ns = process()->end_ns = age;
    process()->end = END_RUNNING;
    process()->heap = (struct model_heap){.history_step_ns = 1ull << scale,
                                          .history_count = period % HISTORY_POINTS,
                                          .recent_scales = scale - finest,
                                          .recent_steps = age >> finest};
    uint64_t bytes = whole(tell(0, length) * MB);
    struct model_heap_site site = {1, at("keep main"), .at_end = {bytes, bytes / KB, 0, 0}};
    struct model_recent_heap recent = {1, site.stack, {0}};
    struct heap_points points = heap_points_of(process());
    for (const struct heap_point *point = points.items; point < points.items + points.count;
         point++) {
        uint64_t then = whole(tell(length - (double)point->time_ns / SECOND, length) * MB);
        if (point->kind == POINT_EVEN)
            site.history[point->place] = then;
        else if (point->kind == POINT_RECENT)
            recent.gained_bytes[point->place] = bytes - then;
    }
    site.at_peak = site.at_end;
    process()->peak_rss_bytes = process()->heap.peak_bytes = process()->heap.leaked_bytes = bytes;
    process()->heap.peak_ns = age;
    VEC_PUSH(&model.totals.heap_sites, site);
    VEC_PUSH(&model.totals.recent_heaps, recent);
}

static const struct {
    story *tell;
    const char *verdict;
} stories[] = {
    {late_leak, "growth keep"},
    {leak_in_a_cache, "growth keep"},
    {leak_from_the_start, "growth keep"},
    {leak_that_stopped, ""},
    {cache_that_filled, ""},
    {burst_in_flight, ""},
    {batch_of_each_day, ""},
};

/* The points fall differently at each age. */
START_TEST(only_a_leak_that_goes_on_is_growth_at_any_age)
{
    for (int length = 5 * DAY; length < 4 * WEEK; length += length / 77) {
        builder_reset();
        live_through(stories[_i].tell, length);
        ck_assert_msg(!strcmp(verdict(), stories[_i].verdict), "'%s' at %d s", verdict(), length);
    }
}
END_TEST

START_TEST(late_growth_says_since_when_and_its_bars_show_it)
{
    for (int length = DAY; length < 4 * WEEK; length += length / 77) {
        builder_reset();
        live_through(late_leak, length);
        EXPECT("growth keep");
        EXPECT_SAYS(0, "still growing (+60 MB since ");
        ck_assert_double_eq_tol((double)finding(0)->since_ns / SECOND, length - HOUR, MINUTE);
        const struct trend *bars = &finding(0)->trend;
        ck_assert_double_eq(bars->values[0], bars->floor);
        ck_assert_double_eq_tol(bars->values[bars->count - 1] - bars->floor, 60.0 * MB, MB);
    }
}
END_TEST

START_TEST(a_trace_without_recent_points_claims_no_late_growth)
{
    live_through(late_leak, WEEK);
    process()->heap.recent_scales = process()->heap.recent_steps = 0;
    EXPECT_HEALTH();
}
END_TEST

START_TEST(a_range_compares_the_nearest_points)
{
    live_through(late_leak, WEEK);
    struct totals changes = {0};
    heap_changes_add(&changes, &model, SECONDS(WEEK - HOUR / 2.0), SECONDS(WEEK));
    double seconds = (double)(model.run.heap_to_ns - model.run.heap_from_ns) / SECOND;
    ck_assert_double_eq_tol(seconds, HOUR / 2.0, 10 * MINUTE);
    ck_assert_double_eq_tol((double)changes.heap_changes.items->grown_bytes, seconds / MINUTE * MB,
                            KB);
    totals_free(&changes);
}
END_TEST

START_TEST(periods_follow_the_age_and_recent_points_keep_their_places)
{
    uint32_t before = history_period(0, TOP_SCALE);
    for (uint64_t age = 1000; age < SECONDS(52 * WEEK); age += age / 301) {
        uint32_t period = history_period(age, TOP_SCALE), places = 0;
        unsigned even = period_scale(period), finest = finest_scale(even, TOP_SCALE);
        ck_assert(period == before || period_is_before(before, period));
        ck_assert_uint_eq(period_age(period, TOP_SCALE), age >> finest << finest);
        ck_assert_uint_eq(period % EVEN_PERIODS, history_period(age, 0));
        for (unsigned i = 0; i < 2 * (even - finest); i++)
            places |= 1u << recent_place(recent_age(age, finest + i / 2, i % 2), finest + i / 2);
        ck_assert_uint_eq(__builtin_popcount(places), 2ull * (even - finest));
        before = period;
    }
}
END_TEST

int main(void)
{
    TCase *tests = builder_tests("rules_growth");
    tcase_add_loop_test(tests, only_a_leak_that_goes_on_is_growth_at_any_age, 0,
                        ARRAY_SIZE(stories));
    tcase_add_test(tests, late_growth_says_since_when_and_its_bars_show_it);
    tcase_add_test(tests, a_trace_without_recent_points_claims_no_late_growth);
    tcase_add_test(tests, a_range_compares_the_nearest_points);
    tcase_add_test(tests, periods_follow_the_age_and_recent_points_keep_their_places);
    return run_tests("rules_growth", tests);
}
