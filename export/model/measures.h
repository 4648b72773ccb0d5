/* The ways to weigh the totals. A line in `measures` gives one its ranking in the report and in
 * JSON, its rows in `diff`, its `--profile` and its flame graph in a trace. */
#pragma once

#include "export/model/model.h"

/* What any rows add up to. A member's name is its key in a JSON ranking. */
struct amounts {
    /* Of heap sites. A peak is the sum of their shares in each process's peak. */
    uint64_t peak_bytes, leaked_bytes, allocated_bytes, temporary;
    uint64_t allocations, peak_blocks, leaked_blocks;
    uint64_t unreachable_bytes, unreachable_blocks; /* of scan sites */
    uint64_t grown_bytes, shrunk_bytes;             /* in a range */
    /* Of calls. A copy's time counts for both of its files. */
    uint64_t calls, errors, bytes, time_ns, live, live_peak;
    uint64_t samples; /* of the CPU, whose `time_ns` is what they stand for */
    uint64_t opens;   /* that succeeded */
    uint64_t reads, read_bytes, writes, written_bytes, moved_bytes, syncs, sync_ns;
    uint64_t max_ns; /* the members before this one are sums */
    bool estimated;
};

void amounts_add(struct amounts *sum, const struct amounts *amounts);

/* One of their sums. A list of these ends with one that has no key. */
struct amount {
    const char *key;
    size_t offset;
    enum unit unit;
};

static inline uint64_t amount_of(const struct amounts *amounts, const struct amount *amount)
{
    return *(const uint64_t *)((const char *)amounts + amount->offset);
}

/* The rows that are ranked together, in the report's order. */
enum source {
    SOURCE_CPU,
    SOURCE_SCAN,
    SOURCE_HEAP,
    SOURCE_HEAP_CHANGES,
    SOURCE_MAPPINGS,
    SOURCE_IO,
    SOURCE_LOCKS,
    SOURCE_WAITS,
    SOURCES,
    SOURCE_WALL = SOURCES, /* only for a profile: the samples, and then the times of calls */
};

/* A row of any source. Start with a zeroed one, and call tally_next until it returns false. */
struct tally {
    const void *row;
    process_id process;
    stack_id stack;
    string_id call, object;
    bool object_is_address; /* so it means nothing in another run */
    uint64_t last_ns;       /* where a flame graph shows it; 0 for its process's start */
    struct amounts amounts;
    size_t next;
};

/* What rows can be summed by. */
enum sum_by { BY_RUN, BY_SITE, BY_FILE, BY_LOCK, SUM_BY_KINDS };

/* What a run must have had for a source to tell anything. */
enum source_need { NEEDS_NOTHING, NEEDS_SCAN, NEEDS_SAMPLES };

extern const struct source_spec {
    size_t vec_offset; /* of its table in `struct totals` */
    struct tally (*read)(const void *row);
    enum category category;       /* of the call totals that it takes, or CATEGORY_COUNT */
    const struct amount *amounts; /* those that its rankings have in JSON */
    const char *object;           /* what a row's object is called in a profile, or NULL */
    enum sum_by objects;          /* BY_FILE or BY_LOCK, if its objects have a list of their own */
    enum source_need needs;
} sources[SOURCES + 1];

/* Its rows are of blocks, so they may be estimates. */
static inline bool source_is_heap(enum source source)
{
    return sources[source].category == CATEGORY_HEAP;
}

/* Its rows are call totals. */
static inline bool source_is_calls(enum source source)
{
    return sources[source].vec_offset == offsetof(struct totals, call_totals);
}

bool tally_next(const struct model *model, enum source source, struct tally *tally);

/* A use that has no name is left out. */
struct measure {
    enum source source;
    struct amount weight, count;
    struct {
        const char *name, *title, *columns;
        const char *title_for_several; /* processes; may be NULL */
        struct amount between;         /* a column between the weight and the count, if any */
        double ns_each; /* roughly what one unit of it costs; 0 for memory that is held */
        /* Its table's place follows its share of the run's time or memory. These lower that share,
         * unless they are 0. */
        double share_factor, max_share;
        bool leads;           /* it is the first table whenever it has rows */
        bool is_heap_churn;   /* its cost is a guess, and no finding is about it */
        bool may_repeat_peak; /* in a job that frees little */
    } ranking;
    struct {
        const char *name, *title;
        bool by[SUM_BY_KINDS];
        /* If not 0, the total is not the rows' sum, but here in the sum of the processes. */
        size_t process_offset;
        bool total_is_exact;  /* even if the rows are estimates */
        bool needs_whole_run; /* a range of time does not have it */
        uint64_t jitter;      /* by which two runs of the same work may differ */
    } diff;
    struct {
        const char *name, *counted;
        const char *flame_graph, *counter; /* their names in a trace; the heap has dumps instead */
    } profile;
};

/* Up to one whose weight has no key. */
extern const struct measure measures[];

/* Loops over those that have a `ranking`, a `diff` or a `profile`. */
#define MEASURES_EACH(item, use)                                          \
    for (const struct measure *item = measures; item->weight.key; item++) \
        if (item->use.name)

/* Steps to the next row that has a weight, and returns that; 0 after the last. */
uint64_t measure_next(const struct model *model, const struct measure *measure,
                      struct tally *tally);
