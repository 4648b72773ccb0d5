/* Reads the library's private tables out of a traced process. They may change while we read. */
#pragma once

#include "export/scan/memory.h"
#include "preload/format/private_tables.h"

struct tracked {
    uint64_t address;
    struct block block;
};

typedef VEC(struct tracked) tracked_list;
typedef VEC(struct mapping) mapping_list;
typedef VEC(uint64_t) word_list;

/* Returns false if the tables are not ours to read, or cannot be told from the program's memory. */
bool tables_open(const struct memory *memory, uint64_t guide_address, struct scan_guide *guide);

/* By address. */
tracked_list tables_blocks(const struct memory *memory, const struct scan_guide *guide);
mapping_list tables_mappings(const struct memory *memory, const struct scan_guide *guide);

/* Adds the arguments of the threads that have not ended. libc has ours in their place. */
void tables_thread_arguments(const struct memory *memory, const struct scan_guide *guide,
                             word_list *words);

/* The row of the call that made a descriptor, or 0. */
ref tables_opener(const struct memory *memory, const struct scan_guide *guide, int fd);
