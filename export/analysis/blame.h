/* Finds the function to fix on each of many stacks, looking through wrappers.
 *
 * A function is a wrapper if its name is mere plumbing, or if the fault depends on who calls it:
 * one caller is guilty and another is not. One that misbehaves for all its callers is
 * the culprit. */
#pragma once

#include "export/analysis/program.h"

struct suspect {
    const void *row; /* the caller's: a heap site or a call total */
    stack_id stack;
    string_id call; /* keeps calls on one line apart */
    double guilt;   /* its share of the problem, in any unit */
    double volume;  /* all that it did, whether harmful or not */
    /* For memory: how much of the volume it never gave back, and in how many blocks it came. */
    double kept, blocks;

    /* The verdict. */
    uint32_t depth; /* NO_DEPTH if the frame is not from the stack */
    frame_id frame, via;
    uint32_t next; /* of the same culprit, plus one */
};

struct culprit {
    double guilt;
    const struct suspect *worst;
    uint32_t first;
};

/* Set the rules, push the suspects, and call lineup_blame and then lineup_group. */
struct lineup {
    const struct program *program;
    double noise;               /* guilt that chance alone could give or take */
    const struct map *wrappers; /* functions known to be wrappers; may be NULL */
    const struct map *releases; /* by function, how much of the volume it gave back itself */
    bool scatter;               /* look through a wrapper even if no caller stands out */
    VEC(struct suspect) suspects;
    VEC(struct culprit) culprits; /* the guiltiest first */
};

void lineup_blame(struct lineup *lineup);

enum grouping { BY_FUNCTION, BY_LINE };
void lineup_group(struct lineup *lineup, enum grouping grouping);

void lineup_free(struct lineup *lineup);

static inline const struct suspect *lineup_suspect(const struct lineup *lineup, uint32_t link)
{
    return link ? &lineup->suspects.items[link - 1] : NULL;
}

/* For the parentheses of a `for`. */
#define EACH_SUSPECT(suspect, lineup, culprit)                                \
    const struct suspect *suspect = lineup_suspect(lineup, (culprit)->first); \
    suspect;                                                                  \
    suspect = lineup_suspect(lineup, suspect->next)
