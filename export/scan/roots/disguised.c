#include "export/scan/roots/disguised.h"

enum {
    /* An address is a Python integer of two digits. The word before them says so: in this way up to
     * Python 3.11, and in the other since. Three words before them is its count of references,
     * where a freed one has a link. */
    PYTHON_DIGIT_BITS = 30,
    PYTHON_OLD_TAG = 2,
    PYTHON_TAG = 2 << 3,
    PYTHON_WORDS_BEFORE_DIGITS = 3,
};

struct look {
    struct marks *marks;
    struct range span; /* of the unmarked blocks */
    bool is_code;
};

/* Outside code, only a block's very start counts, or chance would hide many. */
static inline void try_address(const struct look *look, uint64_t address)
{
    if (__builtin_expect(!range_has(look->span, address), 1))
        return;
    const struct graph *graph = look->marks->graph;
    marks_add(look->marks,
              look->is_code ? graph_find(graph, address, false) : graph_node_at(graph, address),
              (struct root){0, ROOT_MAPPING});
}

static inline void try_pair(const struct look *look, uint64_t word, uint64_t next)
{
#pragma GCC unroll 7
    for (int bits = 8; bits < 64; bits += 8)
        try_address(look, word >> bits | next << (64 - bits));
}

static void look_at(const struct look *shared, struct range left, uint64_t end)
{
    const struct look look = *shared;
    const uint64_t *words;
    uint64_t last = 0;
    for (size_t count; (count = window_next_words(&look.marks->graph->window, &left, end, &words));)
        for (size_t i = 0; i < count; last = words[i++]) {
            uint64_t word = words[i];
            if (!(word | last))
                continue;
            try_pair(&look, last, word);
            if (word & 1) /* as Ruby and OCaml keep an integer */
                try_address(&look, word >> 1);
            if ((last == PYTHON_OLD_TAG || last == PYTHON_TAG) &&
                (i < PYTHON_WORDS_BEFORE_DIGITS ||
                 words[i - PYTHON_WORDS_BEFORE_DIGITS] <= UINT32_MAX))
                try_address(&look, (uint32_t)word | word >> 32 << PYTHON_DIGIT_BITS);
        }
    try_pair(&look, last, 0);
}

void disguised_mark(struct marks *marks, const root_list *roots)
{
    struct graph *graph = marks->graph;
    uint32_t first = graph_next_unmarked(graph, 0), last = graph->nodes.count;
    if (!first)
        return;
    while (graph_has(graph, last, NODE_MARKED))
        last--;
    struct look look = {
        marks, {graph_range(graph, first).start, graph_range(graph, last).end}, false};
    marks->keeps_log = true;
    for (uint32_t node = 1; node <= graph->nodes.count; node++)
        if (graph_has(graph, node, NODE_MARKED) && !graph_has(graph, node, NODE_SET_ASIDE)) {
            struct range range = graph_range(graph, node);
            bool has_neighbour = node < graph->nodes.count &&
                                 graph_range(graph, node + 1).start - range.end < NODE_IS_LARGE;
            look_at(&look, range, has_neighbour ? UINT64_MAX : range.end);
        }
    VEC_EACH (root, roots) {
        look.is_code = root->is_code;
        look_at(&look, root->range, root->range.end);
    }
    look.is_code = false;
    marks_follow(marks);
    for (size_t done = 0; done < marks->log.count; done++) {
        struct range range = graph_range(graph, marks->log.items[done]);
        look_at(&look, range, range.end);
        marks_follow(marks);
    }
    marks->keeps_log = false;
}
