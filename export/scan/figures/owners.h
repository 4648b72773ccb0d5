/* The stack that a lost structure counts for: that of its head. Once small blocks are sampled, most
 * heads have no stack. Such a structure then goes to the stack that made the heads of others like
 * it, so that a long run names the same function as a short one. */
#pragma once

#include "export/scan/figures/sites.h"
#include "export/scan/graph/structures.h"

struct owners {
    const struct graph *graph;
    struct sites *sites;
    const uint32_t *heads;
    /* Of the structures whose heads are not exact, those that have a tracked block. */
    VEC(struct sighted_structure {
        uint32_t site;  /* of its most telling tracked block */
        uint64_t bytes; /* of that block */
        bool is_like_head, has_exact_block;
    })
    structures;
    struct map by_head;
    struct map votes, winners; /* by a question and a site; and by a question, the site */
};

struct owners owners_find(const struct graph *graph, const struct structures *structures,
                          struct sites *sites);

/* The number of the site, or 0 if the structure has no tracked block. */
uint32_t owners_site(const struct owners *owners, uint32_t head);

/* Whether it has a block that was tracked for certain, and not by chance. */
bool owners_is_certain(const struct owners *owners, uint32_t head);

void owners_free(struct owners *owners);
