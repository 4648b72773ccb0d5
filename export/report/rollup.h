/* The model's call totals, summed by file, by lock and by process. */
#pragma once

#include "export/model/model.h"

struct io_sums {
    uint64_t calls, errors; /* of every kind, metadata calls included */
    uint64_t opens;         /* that succeeded */
    uint64_t reads, read_bytes, writes, written_bytes, syncs;
    uint64_t sync_ns;
    uint64_t total_ns;   /* a copy counts for both of its files */
    uint64_t still_open; /* descriptors, at the end */
};

struct wait_sums {
    uint64_t count, total_ns, max_ns;
};

struct file_rollup {
    string_id path;
    struct io_sums io;
};

/* Locks with one name count as one, whichever process they are in. */
struct lock_rollup {
    string_id lock;
    struct wait_sums waits;
};

struct process_rollup {
    struct io_sums io;
    struct wait_sums lock_waits, other_waits;
    uint32_t threads;
};

struct rollup {
    VEC(struct file_rollup) files;        /* most bytes first */
    VEC(struct lock_rollup) locks;        /* most waiting first */
    VEC(struct process_rollup) processes; /* by process id; item 0 is the sum of all */
};

void rollup_build(const struct model *model, struct rollup *rollup);
void rollup_free(struct rollup *rollup);
