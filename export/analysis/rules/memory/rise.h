/* The one test for growth, of the heap and of mappings. */
#pragma once

#include "export/analysis/base/analysis.h"
#include "export/model/heap_history.h"

/* Bytes over a process's active life, at points that are closer together near its end. */
struct curve {
    struct heap_points points;
    double values[MAX_HEAP_POINTS];
};

/* Of zeros. */
struct curve curve_for_heap(const struct subject *subject);
void curve_add_site(struct curve *curve, const struct subject *subject,
                    const struct model_heap_site *site);
struct curve curve_of_counter(const struct subject *subject, const struct model_counter *counter);

/* The most by which it was above its value at a time, at any later point. */
double curve_gain_since(const struct curve *curve, uint64_t time_ns);

struct rise {
    bool is_steady;   /* it rose all through some window, up to its end or to its clean-up */
    bool cleaned_up;  /* it came down for good after its top */
    uint64_t gone_ns; /* when that was all but over */
    /* Of that window, or else from the first point to the top. */
    double base, gain;
    uint64_t since_ns, until_ns;
    bool is_late, has_stopped;
};

struct rise_terms {
    double least_bytes;   /* of its gain */
    double grain;         /* the weight of one sample, or 0 for exact values */
    uint64_t earliest_ns; /* for the window's start */
    bool is_lost;
};

struct rise rise_of(const struct curve *curve, struct rise_terms terms);

struct rise_text {
    char text[160];
};

/* Gives a finding its times and its bars, and returns words such as "still growing". The finding's
 * trend must be that of the whole life. */
struct rise_text rise_describe(const struct rise *rise, const struct curve *curve,
                               const struct model *model, struct finding *finding);
