#include "export/analysis/base/trend.h"

#include <math.h>

#include "export/base/numbers.h"

/* Shares of the top. */
static const double MIN_DOUBLING_GAIN = 0.7;
/* Shares of the time. */
static const double MIN_RISING_TIME = 0.47, EARLIEST_END_OF_WORK = 0.9, LATEST_FIRST_DOUBLING = 0.4;

struct trend trend_for_heap(const struct model_process *process, uint64_t end_ns)
{
    const struct model_heap *heap = &process->heap;
    if (end_ns <= process->start_ns || !heap->history_step_ns)
        return (struct trend){.count = 1, .step = 1};
    uint64_t length_ns = end_ns - process->start_ns, points = length_ns / heap->history_step_ns;
    points = points < heap->history_count ? points : heap->history_count;
    return (struct trend){.count = (points < HISTORY_POINTS ? points : HISTORY_POINTS) + 1,
                          .step = (double)heap->history_step_ns / (double)length_ns};
}

void trend_add_site(struct trend *trend, const struct model_heap_site *site)
{
    for (uint32_t i = 0; i + 1 < trend->count; i++)
        trend->values[i] += (double)site->history[i];
    trend->values[trend->count - 1] += (double)live_bytes(&site->at_end);
}

static size_t points_until(const struct model_counter *counter, uint64_t time_ns)
{
    size_t low = 0, high = counter->points.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (counter->points.items[middle].time_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

double counter_value_at(const struct model_counter *counter, uint64_t time_ns)
{
    size_t points = points_until(counter, time_ns);
    double value = points ? counter->points.items[points - 1].value : 0;
    return value > 0 && value < 0x1p63 ? value : 0;
}

double counter_sum_ns(const struct model_counter *counter, uint64_t start_ns, uint64_t end_ns)
{
    double sum = 0;
    for (size_t next = points_until(counter, start_ns); start_ns < end_ns; next++) {
        uint64_t until_ns =
            next < counter->points.count ? counter->points.items[next].time_ns : end_ns;
        lower_to(&until_ns, end_ns);
        sum += counter_value_at(counter, start_ns) * (double)time_between(start_ns, until_ns);
        start_ns = until_ns;
    }
    return sum;
}

struct trend trend_of_counter(const struct model_counter *counter, uint64_t start_ns,
                              uint64_t end_ns)
{
    if (!counter || end_ns <= start_ns)
        return (struct trend){0};
    struct trend trend = {.count = HISTORY_POINTS, .step = 1.0 / HISTORY_POINTS};
    uint64_t step_ns = (end_ns - start_ns) / HISTORY_POINTS;
    for (uint32_t i = 0; i < trend.count; i++)
        trend.values[i] = counter_value_at(counter, end_ns - (trend.count - 1 - i) * step_ns);
    return trend;
}

static double trend_time(const struct trend *trend, uint32_t point)
{
    return point + 1 < trend->count ? (point + 1) * trend->step : 1;
}

double trend_max(const struct trend *trend)
{
    double max = 0;
    for (uint32_t i = 0; i < trend->count; i++)
        max = fmax(max, trend->values[i]);
    return max;
}

double trend_share_above(const struct trend *trend, double level)
{
    uint32_t above = 0;
    for (uint32_t i = 0; i < trend->count; i++)
        above += trend->values[i] >= level;
    return trend->count ? (double)above / trend->count : 0;
}

/* How a trend climbs, up to where a clean-up begins. */
struct climb {
    double top, gain; /* the gain is from the first point to the top */
    double setback;   /* the deepest fall on the way */
    double from, to;  /* the times of the first and last rises */
    double gone;      /* when the clean-up was all but over, or else the end */
    uint32_t rises;
};

static struct climb trend_climb(const struct trend *trend)
{
    struct climb climb = {.top = trend_max(trend)};
    if (climb.top <= 0)
        return climb;
    uint32_t last = trend->count - 1;
    while (trend->values[last] < CLEANED_BELOW * climb.top)
        last--;
    /* That point may already be on the way down. */
    if (last + 1 < trend->count && last && trend->values[last] < trend->values[last - 1])
        last--;
    climb.gain = climb.top - trend->values[0];

    double highest = trend->values[0];
    for (uint32_t i = 1; i <= last; i++) {
        if (trend->values[i] > highest + climb.gain / 100) {
            if (!climb.rises++)
                climb.from = i > 1 ? trend_time(trend, i - 1) : 0;
            climb.to = trend_time(trend, i);
        }
        highest = fmax(highest, trend->values[i]);
        climb.setback = fmax(climb.setback, highest - trend->values[i]);
    }
    uint32_t gone = last;
    while (gone + 1 < trend->count && trend->values[gone] > climb.top / 10)
        gone++;
    climb.gone = trend_time(trend, gone);
    return climb;
}

bool trend_is_doubling(const struct trend *trend)
{
    struct climb climb = trend_climb(trend);
    return climb.rises >= 2 && climb.from <= LATEST_FIRST_DOUBLING && climb.to >= MIN_RISING_TIME &&
           climb.gain >= MIN_DOUBLING_GAIN * climb.top && climb.setback <= climb.gain / 3;
}

bool trend_is_working_set(const struct trend *trend)
{
    struct climb climb = trend_climb(trend);
    return climb.to - climb.from >= MIN_RISING_TIME && climb.gone >= EARLIEST_END_OF_WORK;
}
