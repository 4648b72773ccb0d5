/* What the rules in rules/ share. */
#pragma once

#include "export/analysis/base/cost.h"
#include "export/analysis/base/file_uses.h"
#include "export/analysis/base/finding.h"
#include "export/analysis/base/rule.h"
#include "export/analysis/base/subject.h"
#include "export/analysis/base/suppressions.h"
#include "export/analysis/blame/blame.h"
#include "export/base/numbers.h"

enum { KB = 1024, MB = 1024 * KB, MS = 1000000, SECOND = 1000 * MS };
enum { MIN_GAIN_BYTES = 64 * KB }; /* a heap that rose by less has not grown */
enum { MIN_PILE = 4 };             /* of descriptors, threads or children */

struct analysis {
    const struct model *model;
    const struct suppressions *suppressions;
    struct findings *findings;
    struct program program;
    double sample_bytes; /* what one sampled block stands for */
    struct file_uses files;
    struct costs costs;
};

/* Appends a finding, and returns where it is until the next is added. */
struct finding *analysis_add(struct analysis *analysis, struct finding finding, const char *format,
                             ...) __attribute__((format(printf, 3, 4)));

/* Gives the finding the culprit's frame and its heaviest stacks. */
void finding_accuse(struct finding *finding, const struct blame *blame,
                    const struct culprit *culprit);

/* The sum of the amounts of the subject's findings of a kind, so far. */
uint64_t analysis_amount(const struct analysis *analysis, const struct subject *subject,
                         enum finding_kind kind);

/* Whether the subject has a finding of a kind in the frame's function, so far. */
bool analysis_has(const struct analysis *analysis, const struct subject *subject,
                  enum finding_kind kind, frame_id frame);

static inline bool analysis_ignores(const struct analysis *analysis, enum finding_kind kind,
                                    stack_id stack)
{
    return suppressions_cover(analysis->suppressions, analysis->model, kind, stack);
}

/* The bytes that sampling alone could give a heap site, or take from it. */
static inline double analysis_heap_noise(const struct analysis *analysis,
                                         const struct subject *subject)
{
    enum { NOISE_SAMPLES = 4 };
    return subject->process->heap.estimated ? NOISE_SAMPLES * analysis->sample_bytes : 0;
}

/* What has gone on for less than this, in a run of that length, may be only a burst. */
static inline uint64_t shortest_window_ns(uint64_t run_ns)
{
    enum { RUN_PER_WINDOW = 8, WINDOW_SECONDS = 600 };
    uint64_t window_ns = run_ns / RUN_PER_WINDOW;
    lower_to(&window_ns, (uint64_t)WINDOW_SECONDS * SECOND);
    return window_ns;
}

/* 0.3 for an amount that is barely worth a mention, up to 0.9 for one that is grave. */
double severity_between(double amount, double slight, double grave);

/* Of descriptors, threads or children that were left behind. */
static inline double pile_severity(double count)
{
    enum { GRAVE = 1000 };
    return severity_between(count, MIN_PILE / 2.0, GRAVE);
}

/* Of a fault that costs this share of the run, which is this long. */
double severity_of_time(double share, double ns);

/* The sum of a culprit whose suspects' rows are call totals. */
struct model_call_total culprit_calls(const struct blame *blame, const struct culprit *culprit);
/* How many paths or locks those with a weight have. */
uint32_t culprit_objects(const struct blame *blame, const struct culprit *culprit);

/* Its worst suspect's path, and how many others there are. The caller frees it. */
char *culprit_paths(const struct blame *blame, const struct culprit *culprit);

/* An estimated count, to two digits. */
static inline uint64_t rounded_if(bool estimated, uint64_t count)
{
    uint64_t unit = 1;
    while (estimated && count / unit >= 100)
        unit *= 10;
    return (count + unit / 2) / unit * unit;
}

/* Saturates, since sums over a damaged trace can be anything. */
static inline uint64_t whole(double amount)
{
    return amount >= 0x1p64 ? UINT64_MAX : amount > 0 ? (uint64_t)amount : 0;
}

static inline struct suspect heap_suspect(const struct model_heap_site *site, double weight)
{
    return (struct suspect){.row = site,
                            .stack = site->stack,
                            .weight = weight,
                            .volume = (double)site->at_end.allocated_bytes,
                            .kept = (double)live_bytes(&site->at_end),
                            .blocks = (double)site->at_end.allocations};
}

static inline struct suspect call_suspect(const struct model_call_total *total, double weight)
{
    return (struct suspect){.row = total,
                            .stack = total->stack,
                            .call = total->name,
                            .weight = weight,
                            .volume = (double)total->count};
}
