/* A quantity over a stretch of time, and the shapes that it can have. */
#pragma once

#include "export/model/model.h"

enum { TREND_POINTS = HISTORY_POINTS + 1 };

static const double CLEANED_BELOW = 0.85; /* of the top: what ends lower has been cleaned up */

/* Point i is at (i + 1) * step of the way through, except that the last is at the end. */
struct trend {
    uint32_t count;
    double step;
    double values[TREND_POINTS];
    double floor; /* where its bars start from */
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

/* The value at a time, which is 0 if the counter has none yet. */
double counter_value_at(const struct model_counter *counter, uint64_t time_ns);

/* The sum of its values over each nanosecond of a stretch. */
double counter_sum_ns(const struct model_counter *counter, uint64_t start_ns, uint64_t end_ns);

/* Whether it rose like a buffer that doubles, whose last step comes in the second half. */
bool trend_is_doubling(const struct trend *trend);

/* Whether it was built up over much of the time, and held until about the end. */
bool trend_is_working_set(const struct trend *trend);
