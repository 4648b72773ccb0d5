/* Finds the function to fix on each of many stacks, looking through wrappers.
 *
 * A function is a wrapper if the fault depends on who calls it: one caller is guilty and another
 * is innocent. One that misbehaves for all its callers is the culprit, unless it is called an
 * allocator and nothing else. */
#pragma once

#include "export/analysis/blame/program.h"

struct suspect {
    const void *row; /* the caller's: a heap site or a call total */
    stack_id stack;
    string_id call; /* keeps calls on one line apart */
    double weight;  /* its share of the problem: bytes, ns, calls or descriptors, by the rule */
    double volume;  /* all that it did, harmful or not: bytes for memory, and else calls */
    /* For memory: how much of the volume it never gave back, and in how many blocks it came. */
    double kept, blocks;
    bool is_exact; /* none of this comes from samples, so the noise does not apply */

    /* The verdict. */
    uint32_t depth; /* NO_DEPTH if the frame is not from the stack */
    frame_id frame, via;
    uint32_t next; /* of the same culprit, plus one */
};

struct culprit {
    double weight;
    const struct suspect *worst;
    uint32_t first;
};

/* Set the rules, push the suspects, and call blame_assign and then blame_group. */
struct blame {
    const struct program *program;
    double noise;               /* weight that chance alone could give or take */
    const struct map *wrappers; /* by function_id, those known to be wrappers; may be NULL */
    const struct map *releases; /* by function_id, how much of the volume it gave back itself */
    bool scatter;               /* for a ranking, in which no caller stands out */
    VEC(struct suspect) suspects;
    VEC(struct culprit) culprits; /* the heaviest first */
};

void blame_assign(struct blame *blame);

enum grouping { BY_FUNCTION, BY_LINE };
void blame_group(struct blame *blame, enum grouping grouping);

void blame_free(struct blame *blame);

static inline const struct suspect *blame_suspect(const struct blame *blame, uint32_t link)
{
    return link ? &blame->suspects.items[link - 1] : NULL;
}

/* For the parentheses of a `for`. */
#define EACH_SUSPECT(suspect, blame, culprit)                               \
    const struct suspect *suspect = blame_suspect(blame, (culprit)->first); \
    suspect;                                                                \
    suspect = blame_suspect(blame, suspect->next)
