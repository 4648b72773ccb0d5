/* The traced processes that are still alive: it samples them, and notes how they end. */
#pragma once

#include "export/proc/probe.h"
#include "export/recording/file.h"
#include "export/watch/hangs.h"
#include "export/watch/samples.h"
#include "export/watch/standstill.h"
#include "export/watch/zombies.h"
#include "symbolize/base/vec.h"

struct member {
    ref record;
    struct probe probe; /* no pid until the record has one */
    struct sampling sampling;
    uint64_t next_threads_ns, next_title_ns;
    struct standstill standstill;
};

struct tree {
    struct recording_file *file;
    struct probe root;
    ref root_record, newest_seen;
    bool root_ended;
    VEC(struct member) members;
    struct hangs hangs;
    ended_children ended;
};

/* Takes in new processes, and lets go of those that have ended. */
void tree_update(struct tree *tree);

/* Takes the samples that are due. */
void tree_sample(struct tree *tree);

/* Whether any process but the root may still be alive. */
bool tree_has_others(const struct tree *tree);
