/* A quantity over a stretch of time, and the shapes that it can have. */
#pragma once

#include "export/model/model.h"

enum { RUN_PER_WINDOW = 8, WINDOW_SECONDS = 600 };
enum { TREND_POINTS = HISTORY_POINTS + 1 };

/* Point i is at (i + 1) * step of the way through, except that the last is at the end. */
struct trend {
    uint32_t count;
    double step;
    double values[TREND_POINTS];
};

/* A trend of zeros with a point for each of the heap's history up to `end_ns`, and one for then. */
struct trend trend_for_heap(const struct model_process *process, uint64_t end_ns);
void trend_add_site(struct trend *trend, const struct model_heap_site *site);

/* Empty if the counter is NULL. */
struct trend trend_of_counter(const struct model_counter *counter, uint64_t start_ns,
                              uint64_t end_ns);

double trend_max(const struct trend *trend);
/* The share of the points that are at least this high. */
double trend_share_above(const struct trend *trend, double level);

/* How a trend climbs, up to where a final clean-up begins. */
struct climb {
    double top, gain; /* the gain is from the first point to the top */
    double setback;   /* the deepest fall on the way */
    double middle_gain, late_gain,
        final_gain;          /* in the second and last thirds, and the last fifth */
    double from, to, finish; /* the times of the first and last rises, and of the clean-up or end */
    double gone;             /* when the clean-up was all but over */
    uint32_t rises;
    bool cleaned_up;
};

struct climb trend_climb(const struct trend *trend);

/* Whether it rose through most of the time, and had not levelled off. `grain` is the weight of one
 * sample, or 0 for exact values. */
bool climb_is_steady(const struct climb *climb, double grain);

/* Whether it rose like a buffer that doubles, whose last step comes in the second half. */
bool climb_is_doubling(const struct climb *climb);

/* Whether it was built up over much of the time, and held until about the end. */
bool trend_is_working_set(const struct trend *trend);

/* What has gone on for less than this, in a run of that length, may be only a burst. */
static inline uint64_t shortest_window_ns(uint64_t run_ns)
{
    uint64_t part_ns = run_ns / RUN_PER_WINDOW, most_ns = WINDOW_SECONDS * 1000000000ull;
    return part_ns < most_ns ? part_ns : most_ns;
}
