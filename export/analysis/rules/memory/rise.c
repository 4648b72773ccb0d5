/* Memory grows if some window that ends now is long enough, each quarter of it has a fair part of
 * its gain, and that gain stands out from the sampling and from every earlier fall. */
#include "export/analysis/rules/memory/rise.h"

#include <math.h>
#include <stdio.h>

#include "export/base/units.h"

enum {
    QUARTERS = 4,
    MIN_SAMPLES = 6,
    DEVIATIONS = 3,
    MIN_GAIN_TO_FALL = 4,
};

/* Of the gain in the stretch before. */
static const double MAX_SLOWING = 0.7;

static uint64_t time_of(const struct curve *curve, uint32_t point)
{
    return curve->points.items[point].time_ns;
}

struct curve curve_for_heap(const struct subject *subject)
{
    struct curve curve = {.points = heap_points_of(subject->process)};
    if (subject->active_end_ns >= subject->process->end_ns)
        return curve;
    uint32_t count = 1;
    while (count + 1 < curve.points.count && time_of(&curve, count) < subject->active_end_ns)
        count++;
    curve.points.items[count] = (struct heap_point){subject->active_end_ns, POINT_END, 0};
    curve.points.count = count + 1;
    return curve;
}

void curve_add_site(struct curve *curve, const struct subject *subject,
                    const struct model_heap_site *site)
{
    const struct model_recent_heap *recent = subject_recent_heap(subject, site->stack);
    for (uint32_t i = 0; i < curve->points.count; i++)
        curve->values[i] += (double)heap_bytes_at(curve->points.items[i], site, recent);
}

/* The watcher's samples are dense near the end too, so the heap's points suit them. */
struct curve curve_of_counter(const struct subject *subject, const struct model_counter *counter)
{
    struct curve curve = curve_for_heap(subject);
    for (uint32_t i = 1; i < curve.points.count; i++) {
        uint64_t time_ns = time_of(&curve, i);
        lower_to(&time_ns, subject->process->end_ns);
        curve.values[i] = counter_value_at(counter, time_ns);
    }
    return curve;
}

static double value_at(const struct curve *curve, uint64_t time_ns)
{
    uint32_t after = 1;
    while (after + 1 < curve->points.count && time_of(curve, after) < time_ns)
        after++;
    double length = (double)time_between(time_of(curve, after - 1), time_of(curve, after));
    double part =
        length > 0 ? (double)time_between(time_of(curve, after - 1), time_ns) / length : 1;
    return curve->values[after - 1] +
           fmin(part, 1) * (curve->values[after] - curve->values[after - 1]);
}

double curve_gain_since(const struct curve *curve, uint64_t time_ns)
{
    uint32_t point = 0;
    while (point + 1 < curve->points.count && time_of(curve, point + 1) <= time_ns)
        point++;
    double most = 0;
    for (uint32_t i = point; i < curve->points.count; i++)
        most = fmax(most, curve->values[i] - curve->values[point]);
    return most;
}

static double deepest_fall(const struct curve *curve, uint32_t last)
{
    double highest = 0, fall = 0;
    for (uint32_t i = 0; i <= last; i++) {
        highest = fmax(highest, curve->values[i]);
        fall = fmax(fall, highest - curve->values[i]);
    }
    return fall;
}

/* Each quarter needs half of what a straight line has. What is lost cannot level off as a cache
 * does, so there a quarter may fall short by what sampling explains. */
static bool rises_in_each_quarter(const struct curve *curve, uint32_t first, uint32_t last,
                                  struct rise_terms terms)
{
    uint64_t start_ns = time_of(curve, first);
    uint64_t quarter_ns = time_between(start_ns, time_of(curve, last)) / QUARTERS;
    double before = curve->values[first], gain = curve->values[last] - before;
    double even = gain / QUARTERS, least = even / 2;
    if (terms.is_lost)
        least = fmax(fmin(least, even - DEVIATIONS * sqrt(even * terms.grain)), 1);
    for (int i = 1; i <= QUARTERS; i++) {
        double after =
            i < QUARTERS ? value_at(curve, start_ns + i * quarter_ns) : curve->values[last];
        if (after - before < least)
            return false;
        before = after;
    }
    return true;
}

/* Any short piece of a curve looks straight. A cache that is all but full has been slowing down
 * since before the window, and goes on doing so. */
static bool is_levelling_off(const struct curve *curve, uint32_t first, uint32_t last)
{
    uint64_t start_ns = time_of(curve, first), length_ns = time_of(curve, last) - start_ns;
    if (time_between(time_of(curve, 1), start_ns) < length_ns / 2)
        return false;
    double start = curve->values[first], middle = value_at(curve, start_ns + length_ns / 2);
    double before = start - value_at(curve, start_ns - length_ns / 2);
    return before * MAX_SLOWING > middle - start &&
           (middle - start) * MAX_SLOWING > curve->values[last] - middle;
}

/* Returns the first point of the longest window that ends at `last`, or 0. */
static uint32_t find_window(const struct curve *curve, uint32_t last, struct rise_terms terms,
                            uint64_t shortest_ns)
{
    double least = fmax(fmax(terms.least_bytes, MIN_SAMPLES * terms.grain),
                        MIN_GAIN_TO_FALL * deepest_fall(curve, last));
    for (uint32_t first = 1; first + QUARTERS <= last; first++)
        if (time_of(curve, first) >= terms.earliest_ns &&
            time_between(time_of(curve, first), time_of(curve, last)) >= shortest_ns &&
            curve->values[last] - curve->values[first] >= least &&
            rises_in_each_quarter(curve, first, last, terms))
            return !terms.is_lost && is_levelling_off(curve, first, last) ? 0 : first;
    return 0;
}

/* It began within a step of the window's start. Its later pace tells where. */
static void date_the_start(struct rise *rise, const struct curve *curve, uint32_t first,
                           uint32_t last)
{
    uint64_t before_ns = time_of(curve, first - 1), after_ns = time_of(curve, first + 1);
    double ns_per_byte = (double)time_between(after_ns, time_of(curve, last)) /
                         fmax(curve->values[last] - curve->values[first + 1], 1);
    double lead_ns = (curve->values[first + 1] - curve->values[first - 1]) * ns_per_byte;
    bool explains_both_steps = lead_ns <= (double)time_between(before_ns, after_ns);
    rise->since_ns = explains_both_steps ? after_ns - whole(lead_ns) : before_ns;
    rise->base = curve->values[explains_both_steps ? first - 1 : first];
    rise->is_late = rise->since_ns > time_of(curve, 2);
}

/* A pause at the end counts if the usual pace would have filled it with several samples. */
static void date_the_end(struct rise *rise, const struct curve *curve, uint32_t last, double grain)
{
    uint32_t highest = last;
    while (highest && curve->values[highest - 1] >= curve->values[last])
        highest--;
    rise->until_ns = time_of(curve, highest);
    double pause_ns = (double)time_between(rise->until_ns, time_of(curve, last));
    rise->has_stopped =
        highest + 1 < last &&
        rise->gain * pause_ns >
            MIN_SAMPLES * grain * (double)time_between(rise->since_ns, rise->until_ns);
}

static uint64_t end_of_fall_ns(const struct curve *curve, uint32_t top)
{
    double end = curve->values[curve->points.count - 1];
    uint32_t point = top;
    while (curve->values[point] > end + (curve->values[top] - end) / 10)
        point++;
    return time_of(curve, point);
}

struct rise rise_of(const struct curve *curve, struct rise_terms terms)
{
    uint32_t last = curve->points.count - 1, top = 0;
    for (uint32_t i = 0; i <= last; i++)
        top = curve->values[i] >= curve->values[top] ? i : top;
    struct rise rise = {.cleaned_up = curve->values[last] < CLEANED_BELOW * curve->values[top],
                        .gone_ns = end_of_fall_ns(curve, top),
                        .base = curve->values[1],
                        .since_ns = time_of(curve, 0)};
    last = rise.cleaned_up ? top : last;
    /* In a short run, and before a clean-up, a short rise is just the last piece of work. */
    uint64_t life_ns = time_between(time_of(curve, 0), time_of(curve, last));
    uint64_t shortest_ns = shortest_window_ns(life_ns);
    raise_to(&shortest_ns, rise.cleaned_up || life_ns / 2 < SECOND ? life_ns / 2 : SECOND);
    uint32_t first = find_window(curve, last, terms, shortest_ns);
    rise.is_steady = first;
    if (first)
        date_the_start(&rise, curve, first, last);
    rise.gain = curve->values[last] - rise.base;
    date_the_end(&rise, curve, last, terms.grain);
    return rise;
}

/* From a little before it began. */
static struct trend trend_of_window(const struct rise *rise, const struct curve *curve)
{
    uint64_t end_ns = time_of(curve, curve->points.count - 1);
    uint64_t length_ns = time_between(rise->since_ns, end_ns) / 3 * 4;
    lower_to(&length_ns, time_between(time_of(curve, 0), end_ns));
    struct trend trend = {.count = HISTORY_POINTS, .step = 1.0 / HISTORY_POINTS};
    for (uint32_t i = 0; i < trend.count; i++) {
        uint64_t time_ns = end_ns - length_ns / HISTORY_POINTS * (trend.count - 1 - i);
        trend.values[i] = time_ns < rise->since_ns ? fmin(rise->base, value_at(curve, time_ns))
                                                   : value_at(curve, time_ns);
    }
    return trend;
}

struct rise_text rise_describe(const struct rise *rise, const struct curve *curve,
                               const struct model *model, struct finding *finding)
{
    finding->since_ns = finding->start_ns = rise->since_ns;
    finding->end_ns = model->processes.items[finding->process].end_ns;
    if (rise->is_late)
        finding->trend = trend_of_window(rise, curve);
    if (rise->base > rise->gain)
        finding->trend.floor = rise->base;
    bool is_idle = time_of(curve, curve->points.count - 1) < finding->end_ns;
    bool has_stopped = !rise->cleaned_up && (rise->has_stopped || is_idle);
    uint64_t since_ns = run_age_ns(&model->run, rise->since_ns);
    uint64_t until_ns = run_age_ns(&model->run, rise->until_ns);
    const char *state = rise->cleaned_up ? "growing until the final clean-up" : "still growing";
    struct rise_text text;
    if (!rise->is_late && finding->trend.floor <= 0)
        snprintf(text.text, sizeof text.text, "%s%s", has_stopped ? "growing until " : state,
                 has_stopped ? DURATION(until_ns) : "");
    else if (has_stopped)
        snprintf(text.text, sizeof text.text, "up by %s between %s and %s",
                 BYTES(whole(rise->gain)), DURATION(since_ns), DURATION(until_ns));
    else
        snprintf(text.text, sizeof text.text, "%s (+%s since %s)", state, BYTES(whole(rise->gain)),
                 DURATION(since_ns));
    return text;
}
