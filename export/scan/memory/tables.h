/* Reads the library's private tables out of a traced process. They may change while we read. */
#pragma once

#include "export/scan/memory/memory.h"
#include "preload/format/private_tables.h"

struct tracked {
    uint64_t address;
    struct block block;
    /* Once it is marked: the root that leads to it, and the nearest tracked block on the way from
     * there that is of another row. Each is a place, plus one. */
    uint32_t root, holder;
};

typedef VEC(struct tracked) tracked_list;
typedef VEC(struct mapping) mapping_list;

/* Returns false if the tables are not ours to read, or cannot be told from the program's memory. */
bool tables_open(const struct memory *memory, uint64_t guide_address, struct scan_guide *guide);

/* By address. */
tracked_list tables_blocks(const struct memory *memory, const struct scan_guide *guide);
mapping_list tables_mappings(const struct memory *memory, const struct scan_guide *guide);

/* Of the regions that seem ours, the parts that are not. */
range_list tables_programs_wiped(const struct memory *memory, const struct scan_guide *guide);

/* What only the library knows of a thread. */
struct thread_words {
    uint64_t handle;
    uint64_t argument;      /* until it ends; libc has ours in its place */
    uint64_t signal_stack;  /* until it ends; the program need not keep its address */
    uint64_t stopped_at;    /* where it left its own stack for a handler that never returns, or 0 */
    struct range own_stack; /* the signal stack that the library has given it, if any */
    pid_t tid;
    struct range allocators_locals; /* if the thread still runs */
};

typedef VEC(struct thread_words) thread_words_list;
thread_words_list tables_threads(const struct memory *memory, const struct scan_guide *guide);

/* The row of the call that made a descriptor, or 0. */
ref tables_opener(const struct memory *memory, const struct scan_guide *guide, int fd);
