/* What leak, growth and peak share. */
#pragma once

#include <math.h>

#include "export/analysis/base/analysis.h"
#include "symbolize/base/memory.h"
#include "symbolize/base/text.h"

enum {
    MIN_GROWING_BLOCKS = 8,
    MIN_DOUBLINGS = 3,
    MIN_SPIKE_BYTES = 10 * MB,
    MAX_REPEATS = 4, /* of a peak's bytes, in all that its owners allocated or mapped */
    MAX_BLOCKS_PER_STREAM = 4,
};

static const double MIN_SPIKE_SHARE = 1.0 / 3; /* of the heap's peak, and of peak RSS */
/* Of what some stacks gained. With less, their growth counts as kept. */
static const double MIN_LOST_GAIN_SHARE = 0.5;

/* The peak of such a process is also judged by its counter of processor time. */
static inline bool has_ended_below_its_peak(const struct model_process *process)
{
    return process->end != END_RUNNING &&
           process->heap.peak_bytes >= process->heap.leaked_bytes + MIN_SPIKE_BYTES;
}

static inline double growth_severity(double bytes)
{
    enum { SLIGHT_BYTES = 256 * KB, GRAVE_BYTES = 256 * MB };
    return severity_between(bytes, SLIGHT_BYTES, GRAVE_BYTES);
}

static inline double peak_severity(double bytes)
{
    enum { SLIGHT_BYTES = 2 * MB, GRAVE_BYTES = 1024 * MB };
    return severity_between(bytes, SLIGHT_BYTES, GRAVE_BYTES);
}

/* How much of some memory can have been in use, if the scan found a part of it untouched. */
static inline double touched_bytes(const struct subject *subject, double bytes, double untouched)
{
    double rss_bytes = (double)subject->process->peak_rss_bytes;
    return fmin(fmax(bytes - untouched, 0), rss_bytes > 0 ? rss_bytes : bytes);
}

/* Even a block that the program never touches has a page with malloc's header. */
static inline bool is_address_space(const struct subject *subject, double bytes, double untouched)
{
    enum { MAX_BYTES_PER_TOUCHED = 10 };
    return MAX_BYTES_PER_TOUCHED * touched_bytes(subject, bytes, untouched) < bytes;
}

static inline bool site_is_address_space(const struct subject *subject,
                                         const struct model_heap_site *site)
{
    return is_address_space(
        subject, fmax((double)live_bytes(&site->at_peak), (double)live_bytes(&site->at_end)),
        (double)subject_scan(subject, site->stack)->untouched_bytes);
}

/* Of heap memory that the scan, if there was one, did not find to be lost. */
static inline enum reach reach_unless_lost(const struct subject *subject)
{
    return subject->process->scan.outcome == SCAN_DONE ? REACH_KEPT : REACH_UNKNOWN;
}

/* The loader's blocks for a thread's variables stay with its stack; the threads are the finding. */
static inline bool site_is_of_unreaped_threads(const struct analysis *analysis,
                                               const struct subject *subject,
                                               const struct model_heap_site *site)
{
    const struct model *model = analysis->model;
    module_id module = model->frames.items[stack_frame(model, site->stack, 0)].module;
    return subject->unreaped.count && analysis_amount(analysis, subject, FINDING_UNREAPED) &&
           starts_with(lbasename(model_string(model, model->modules.items[module].path)), "ld-");
}
