/* Where the time of the threads that did the work went, in parts that add up. */
#pragma once

#include "export/report/sites.h"

enum part_kind {
    PART_CALLS,     /* of one call site: blocked in them, or running in them */
    PART_COMPUTING, /* outside calls */
    PART_KERNEL,    /* outside calls: page faults, and system calls that have no hook */
    PART_LOADING,   /* from an exec until the first constructor */
    PART_NO_CORE,
    PART_ELSEWHERE, /* blocked outside calls */
    PART_PAUSED,    /* whatever they did while recording was paused */
};

struct part {
    enum part_kind kind;
    uint64_t ns;
    /* Of calls. Of computing, the hottest function if there are samples; and of the kernel, the one
     * whose fresh memory explains the page faults, if any does. */
    struct site site;
    uint64_t page_faults; /* of the kernel */
    string_id program;    /* that made most of the calls */
    bool is_idle;         /* waits that the end did not wait for, beside sleeps that it did */
};

struct budget {
    const struct model *model;
    VEC(struct part) parts;       /* the largest first; none if the model has no budget */
    uint64_t whole_ns, paused_ns; /* of all the parts, and of that one */
    uint64_t duration_ns;
    uint64_t threads;
    /* How many programs those are of, and the two largest; none if the run has only one. */
    uint32_t program_count;
    string_id programs[2];
    uint64_t unsampled_ns; /* with --cpu, the computing of all threads that no sample stands for */
};

/* Of the processes with a pid, or of all if it is 0. */
struct budget budget_of(const struct program *program, int32_t pid);

/* Such as "1,204 fdatasync calls from commit_batch db.c:88". The caller frees each of these. */
char *budget_describe(const struct budget *budget, const struct part *part);

/* The line that starts with "time:", or NULL. */
char *budget_line(const struct budget *budget);

/* Of the time that was recorded. */
static inline double budget_percent(const struct budget *budget, uint64_t ns)
{
    uint64_t recorded_ns = budget->whole_ns - budget->paused_ns;
    return recorded_ns ? 100 * (double)ns / (double)recorded_ns : 0;
}
