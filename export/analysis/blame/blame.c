/* The stacks form a tree from their innermost frames outwards. Each round builds one more level of
 * it, and decides for each node whether the blame moves on to its callers. */
#include "export/analysis/blame/blame.h"

#include <math.h>

enum {
    MAX_ROUNDS = 12,
    /* A function whose weight all comes through one caller may be judged by a fork this far on. */
    MAX_LOOK_AHEAD = 3,
    INNOCENT_RATIO = 5, /* an innocent caller is this many times less guilty for its volume */
    OTHER_SIZE_RATIO = 4,
    MANY_CALLERS = 4,
    MAX_SCATTER_RATIO = 3, /* of a wrapper's weight to its heaviest caller's */
    MANY_BLOCKS = 100,
    MAX_PARTS = 4, /* blocks that a helper adds to each of its caller's */
};

static const double MIN_OWNER_RELEASED_SHARE = 0.25, MIN_SOLE_CALLER_SHARE = 0.9;

enum verdict { STAY, LOOK_AHEAD, MOVE_ON };

struct node {
    uint32_t parent;
    frame_id frame;
    double weight, volume, kept, blocks;
    uint32_t looked_ahead;
    uint32_t first_line; /* the sibling that has the weight of all this function's lines */
    double function_weight;
    /* About its callers. */
    uint32_t callers, heaviest;
    double weight_per_volume; /* a mean in which the heavier count for more */
    bool has_innocent, has_other_size;
    bool is_estimated;
    enum verdict verdict;
};

struct walker {
    struct suspect *suspect;
    uint32_t depth, node, parent;
};

struct tree {
    const struct blame *blame;
    VEC(struct node) nodes; /* 0 is the root */
    VEC(struct walker) walkers;
    struct map keepers; /* for each function, its heaviest node that keeps most of its blocks */
};

static uint32_t add_node(struct tree *tree, struct map *functions, uint32_t parent, frame_id frame)
{
    uint32_t id = tree->nodes.count;
    uint32_t *first =
        map_slot(functions, (uint64_t)parent << 32 | program_unit(tree->blame->program, frame));
    *first = *first ? *first : id;
    VEC_PUSH(&tree->nodes, (struct node){.parent = parent, .frame = frame, .first_line = *first});
    return id;
}

/* Moves each walker to the node of the line at its depth. */
static void add_level(struct tree *tree)
{
    const struct model *model = tree->blame->program->model;
    struct map children = {0}, functions = {0};
    VEC_EACH (walker, &tree->walkers) {
        const struct suspect *suspect = walker->suspect;
        frame_id frame = stack_frame(model, suspect->stack, walker->depth);
        uint32_t *id = map_slot(
            &children,
            hash_mix((uint64_t)walker->node << 32 | program_unit(tree->blame->program, frame), 0) +
                model->frames.items[frame].line);
        if (!*id)
            *id = add_node(tree, &functions, walker->node, frame);
        struct node *node = &tree->nodes.items[*id];
        tree->nodes.items[node->first_line].function_weight += suspect->weight;
        node->weight += suspect->weight;
        node->volume += suspect->volume;
        node->kept += suspect->kept;
        node->blocks += suspect->blocks;
        node->is_estimated |= !suspect->is_exact;
        walker->parent = walker->node;
        walker->node = *id;
    }
    map_free(&children);
    map_free(&functions);
}

static bool sizes_differ(const struct node *a, const struct node *b)
{
    if (a->blocks <= 0 || b->blocks <= 0)
        return false;
    double size = a->volume / a->blocks, other = b->volume / b->blocks;
    return fmax(size, other) > OTHER_SIZE_RATIO * fmin(size, other);
}

/* A caller that keeps the same kind of block, only earlier, does what the guilty one does. */
static bool is_innocent(const struct tree *tree, const struct node *caller)
{
    const struct node *parent = &tree->nodes.items[caller->parent];
    double expected = caller->volume * parent->weight_per_volume;
    return expected > (caller->is_estimated ? tree->blame->noise : 0) &&
           caller->weight * INNOCENT_RATIO < expected &&
           (caller->kept < caller->volume / 2 ||
            sizes_differ(caller, &tree->nodes.items[parent->heaviest]));
}

static void compare_callers(struct tree *tree, uint32_t first)
{
    struct node *nodes = tree->nodes.items;
    for (uint32_t id = first; id < tree->nodes.count; id++) {
        struct node *caller = &nodes[id], *parent = &nodes[caller->parent];
        if (!parent->callers++ || caller->weight > nodes[parent->heaviest].weight)
            parent->heaviest = id;
        if (caller->weight > 0 && caller->volume > 0)
            parent->weight_per_volume +=
                caller->weight / caller->volume * caller->weight / parent->weight;
    }
    for (uint32_t id = first; id < tree->nodes.count; id++) {
        struct node *caller = &nodes[id], *parent = &nodes[caller->parent];
        parent->has_innocent |= is_innocent(tree, caller);
        parent->has_other_size |= sizes_differ(caller, &nodes[parent->heaviest]);
    }
}

static void note_keeper(struct tree *tree, uint32_t id)
{
    const struct node *node = &tree->nodes.items[id];
    if (node->looked_ahead || node->blocks <= 0 || node->weight * INNOCENT_RATIO <= node->volume)
        return;
    uint32_t *keeper =
        map_slot(&tree->keepers, program_function(tree->blame->program, node->frame));
    if (node->weight > tree->nodes.items[*keeper].weight)
        *keeper = id;
}

/* Whether it only makes a part of what its caller holds on to. A constructor whose caller keeps
 * nothing is left with the blame: its destructor has forgotten something. */
static bool works_for_caller(const struct tree *tree, const struct node *node, enum name_class name)
{
    frame_id caller = tree->nodes.items[node->heaviest].frame;
    uint32_t keeper = map_get(&tree->keepers, program_function(tree->blame->program, caller));
    if (name == NAME_CONSTRUCTOR)
        return keeper || node->blocks <= 0;
    double blocks = tree->nodes.items[keeper].blocks;
    return blocks >= MANY_BLOCKS && blocks * MAX_PARTS >= node->blocks &&
           blocks <= node->blocks * MAX_PARTS;
}

/* An allocator shows by serving many callers with blocks of all sizes. So may a cache that has a
 * fault of its own, so a finding stays with a function that it can name. In a ranking, two callers
 * are enough for the function that calls malloc itself. */
static bool acts_as_allocator(const struct blame *blame, const struct node *node)
{
    bool is_unnamed = blame->program->model->frames.items[node->frame].flags & FRAME_UNNAMED;
    if (!node->has_other_size)
        return false;
    return node->callers >= MANY_CALLERS ? blame->scatter || is_unnamed
                                         : blame->scatter && !node->parent;
}

static enum verdict judge(const struct tree *tree, const struct node *node)
{
    const struct blame *blame = tree->blame;
    const struct node *heaviest = &tree->nodes.items[node->heaviest];
    if (!node->callers)
        return STAY;
    function_id function = program_function(blame->program, node->frame);
    enum name_class name = program_name_class(blame->program, node->frame);
    if (!node->looked_ahead &&
        (name == NAME_ALLOCATOR || (blame->wrappers && map_get(blame->wrappers, function))))
        return MOVE_ON;
    if (acts_as_allocator(blame, node))
        return MOVE_ON;
    if (name == NAME_CONSTRUCTOR && !node->looked_ahead && blame->scatter)
        return MOVE_ON;
    double top_weight = tree->nodes.items[heaviest->first_line].function_weight;
    bool is_owner = blame->releases &&
                    map_get(blame->releases, function) > MIN_OWNER_RELEASED_SHARE * node->volume;
    if (MAX_SCATTER_RATIO * top_weight < node->weight || is_owner ||
        program_is_main(blame->program, heaviest->frame))
        return STAY;
    if (node->has_innocent || (!node->looked_ahead && works_for_caller(tree, node, name)))
        return MOVE_ON;
    return top_weight > MIN_SOLE_CALLER_SHARE * node->weight && node->looked_ahead < MAX_LOOK_AHEAD
               ? LOOK_AHEAD
               : STAY;
}

/* Steps each walker to its next caller, and drops those that have none. */
static void step_outwards(struct tree *tree)
{
    VEC_EACH (walker, &tree->walkers)
        walker->depth =
            program_next_own(tree->blame->program, walker->suspect->stack, walker->depth);
    VEC_KEEP_IF(walker, &tree->walkers, walker->depth != NO_DEPTH);
}

static void follow_verdicts(struct tree *tree)
{
    size_t kept = 0;
    VEC_EACH (walker, &tree->walkers) {
        const struct node *parent = &tree->nodes.items[walker->parent];
        if (parent->verdict == MOVE_ON)
            walker->suspect->depth = walker->depth;
        else if (parent->verdict == LOOK_AHEAD)
            tree->nodes.items[walker->node].looked_ahead = parent->looked_ahead + 1;
        if (parent->verdict != STAY)
            tree->walkers.items[kept++] = *walker;
    }
    tree->walkers.count = kept;
}

static void name_frames(const struct program *program, struct suspect *suspect)
{
    const struct model *model = program->model;
    if (suspect->depth == NO_DEPTH) {
        frame_id caller = model->stacks.items[suspect->stack].caller;
        suspect->frame = caller ? caller : stack_frame(model, suspect->stack, 0);
        return;
    }
    suspect->depth = program_nearest_named(program, suspect->stack, suspect->depth);
    suspect->frame = stack_frame(model, suspect->stack, suspect->depth);
    suspect->via = program_via(program, suspect->stack, suspect->depth);
}

/* What an allocator calls is a part of it. Without one, returns the first depth of the program's
 * own.
 */
static uint32_t outermost_allocator(const struct program *program, stack_id stack)
{
    uint32_t found = program_first_own(program, stack), depth = found;
    for (int step = 0; step < MAX_LOOK_AHEAD && depth != NO_DEPTH; step++) {
        depth = program_next_own(program, stack, depth);
        if (program_name_class(program, stack_frame(program->model, stack, depth)) ==
            NAME_ALLOCATOR)
            found = depth;
    }
    return found;
}

void blame_assign(struct blame *blame)
{
    struct tree tree = {.blame = blame};
    VEC_PUSH(&tree.nodes, (struct node){0});
    VEC_EACH (suspect, &blame->suspects) {
        suspect->depth = outermost_allocator(blame->program, suspect->stack);
        if (suspect->depth != NO_DEPTH)
            VEC_PUSH(&tree.walkers, (struct walker){.suspect = suspect, .depth = suspect->depth});
    }
    add_level(&tree);
    for (uint32_t round = 0, level = 1; round < MAX_ROUNDS && tree.walkers.count; round++) {
        uint32_t next_level = tree.nodes.count;
        step_outwards(&tree);
        add_level(&tree);
        compare_callers(&tree, next_level);
        for (uint32_t id = level; id < next_level; id++)
            note_keeper(&tree, id);
        for (; level < next_level; level++)
            tree.nodes.items[level].verdict = judge(&tree, &tree.nodes.items[level]);
        follow_verdicts(&tree);
    }
    VEC_EACH (suspect, &blame->suspects)
        name_frames(blame->program, suspect);
    VEC_FREE(&tree.nodes);
    VEC_FREE(&tree.walkers);
    map_free(&tree.keepers);
}

static int compare_culprits(const void *left, const void *right)
{
    const struct culprit *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->first, b->first);
}

void blame_group(struct blame *blame, enum grouping grouping)
{
    struct map rows = {0};
    blame->culprits.count = 0;
    for (size_t i = blame->suspects.count; i-- > 0;) {
        struct suspect *suspect = &blame->suspects.items[i];
        const struct model_frame *frame = &blame->program->model->frames.items[suspect->frame];
        uint64_t line = grouping == BY_LINE ? hash_mix(frame->line, suspect->call) : 0;
        struct culprit *culprit = VEC_AT_KEY(
            &blame->culprits, &rows, line << 32 | program_unit(blame->program, suspect->frame),
            (struct culprit){.worst = suspect});
        culprit->weight += suspect->weight;
        if (suspect->weight >= culprit->worst->weight)
            culprit->worst = suspect;
        suspect->next = culprit->first;
        culprit->first = i + 1;
    }
    map_free(&rows);
    VEC_SORT(&blame->culprits, compare_culprits);
}

void blame_free(struct blame *blame)
{
    VEC_FREE(&blame->suspects);
    VEC_FREE(&blame->culprits);
}
