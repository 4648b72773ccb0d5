/* When a heap row's live bytes are noted. Ages are in ticks since the process's start, and a step
 * of scale n is 2^n ticks.
 *
 * The row itself has evenly spaced points over the whole life. Its recent points, in a row of their
 * own, are closer together the nearer they are to now: for each finer scale, they are at the last
 * two odd multiples of its step.
 *
 * `top_scale` is the header's `top_recent_scale`. With 0 there are no recent points. */
#pragma once

#include "preload/format/rows.h"

enum {
    FIRST_HISTORY_SCALE = 16,
    FINER_SCALES = 2,             /* the finest step is this far below that of the even points, */
    LONGEST_FINEST_SECONDS = 150, /* but no longer than this, which is about the top scale's, */
    SCALES_BELOW_TOP = 12, /* and no shorter than this allows, which spares short processes */
    EVEN_PERIODS = 64 * HISTORY_POINTS,
};

/* A period is a stretch of ages between two points. It is the scale of the even points, times
 * HISTORY_POINTS, plus how many of them are done; plus the finest steps since, times EVEN_PERIODS.
 */
static inline unsigned period_scale(uint32_t period)
{
    return period % EVEN_PERIODS / HISTORY_POINTS;
}

static inline unsigned lowest_recent_scale(unsigned top_scale)
{
    return top_scale > SCALES_BELOW_TOP && top_scale < 64 ? top_scale - SCALES_BELOW_TOP : 64;
}

static inline unsigned finest_scale(unsigned scale, unsigned top_scale)
{
    unsigned lowest = lowest_recent_scale(top_scale);
    if (scale <= lowest)
        return scale;
    unsigned finer = scale > lowest + FINER_SCALES ? scale - FINER_SCALES : lowest;
    return finer < top_scale ? finer : top_scale;
}

/* Even point i is for the age (i + 1) << scale, and the scale grows whenever they run out. */
static inline uint32_t history_period(uint64_t age, unsigned top_scale)
{
    unsigned scale = FIRST_HISTORY_SCALE;
    while (age >> scale >= HISTORY_POINTS)
        scale++;
    uint64_t steps = (age & ((1ull << scale) - 1)) >> finest_scale(scale, top_scale);
    return scale * HISTORY_POINTS + (uint32_t)(age >> scale) + (uint32_t)steps * EVEN_PERIODS;
}

/* The age at which it began. */
static inline uint64_t period_age(uint32_t period, unsigned top_scale)
{
    unsigned scale = period_scale(period);
    return ((uint64_t)(period % HISTORY_POINTS) << scale) +
           ((uint64_t)(period / EVEN_PERIODS) << finest_scale(scale, top_scale));
}

static inline bool period_is_before(uint32_t first, uint32_t second)
{
    return first % EVEN_PERIODS != second % EVEN_PERIODS
               ? first % EVEN_PERIODS < second % EVEN_PERIODS
               : first < second;
}

/* Brings a row's even points from one period to a later one, in which its bytes did not change. */
static inline void history_advance(float *points, uint32_t from, uint32_t to, float live_bytes)
{
    for (unsigned i = from % HISTORY_POINTS; i < HISTORY_POINTS; i++)
        points[i] = live_bytes;
    /* After this many halvings every point is `live_bytes`. */
    for (unsigned left = 5, scale = period_scale(from); left && scale < period_scale(to);
         left--, scale++)
        for (unsigned i = 0; i < HISTORY_POINTS; i++)
            points[i] = 2 * i + 1 < HISTORY_POINTS ? points[2 * i + 1] : live_bytes;
}

/* The latest odd multiple of a scale's step up to an age, or with `back` 1 the one before. 0 while
 * the even points will do for as long as it is recent. */
static inline uint64_t recent_age(uint64_t age, unsigned scale, unsigned back)
{
    enum { FIRST_MULTIPLE = HISTORY_POINTS - 3 };
    uint64_t steps = age >> scale;
    if (steps < FIRST_MULTIPLE + 2 * back)
        return 0;
    return (((steps - 1) | 1) - 2ull * back) << scale;
}

/* Where the point for such an age is kept. */
static inline unsigned recent_place(uint64_t age, unsigned scale)
{
    return scale % RECENT_SCALES * 2 + (unsigned)(age >> scale >> 1 & 1);
}
