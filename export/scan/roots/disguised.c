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

static inline void try_address(const struct search *search, uint64_t address, uint64_t from,
                               bool is_plain)
{
    if (__builtin_expect(range_has(search->span, address), 0))
        search->found(search->context, address, from, is_plain);
}

static inline void try_pair(const struct search *search, uint64_t word, uint64_t next,
                            uint64_t from)
{
#pragma GCC unroll 7
    for (int bits = 8; bits < 64; bits += 8)
        try_address(search, word >> bits | next << (64 - bits), from, false);
}

/* If all addresses in the span have one top byte, an unaligned one puts that byte out of its place.
 * Few words have it there, and the others need no closer look. */
struct telltale {
    uint64_t bytes, other_places;
    bool is_known;
};

static const uint64_t EACH_BYTE = 0x0101010101010101;

static struct telltale telltale_of(struct range span)
{
    int shift = (63 - __builtin_clzll(span.end | 1)) & -8;
    return (struct telltale){(span.end >> shift) * EACH_BYTE, EACH_BYTE << 7 & ~(0xffull << shift),
                             span.start >> shift == span.end >> shift};
}

static inline bool is_telling(struct telltale telltale, uint64_t word)
{
    uint64_t zero_if_same = word ^ telltale.bytes;
    return !telltale.is_known || (zero_if_same - EACH_BYTE) & ~zero_if_same & telltale.other_places;
}

/* Most stretches of a large range hold nothing, which vector instructions tell without a branch. */
typedef uint64_t lanes __attribute__((vector_size(32), aligned(1), may_alias));
enum { LANES = sizeof(lanes) / sizeof(uint64_t), STRETCH_WORDS = 8 };

/* In the top bit of each lane. */
#define ARE_OUTSIDE(span, addresses) (((addresses) - (span).start) | ((span).end - 1 - (addresses)))

/* Returns how many words at the start hold nothing. It also reads the word before them. */
#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
static size_t
count_empty(struct range span, bool wants_plain, const uint64_t *words, size_t count)
{
    size_t done = 0;
    for (; done + STRETCH_WORDS <= count; done += STRETCH_WORDS) {
        lanes empty = ~(lanes){0};
#pragma GCC unroll 2
        for (size_t i = done; i < done + STRETCH_WORDS; i += LANES) {
            lanes word = *(const lanes *)&words[i];
#pragma GCC unroll 7
            for (size_t bytes = 1; bytes < sizeof *words; bytes++)
                empty &= ARE_OUTSIDE(span, *(const lanes *)((const char *)&words[i] - bytes));
            empty &= ARE_OUTSIDE(span, word >> 1);
            empty &= ARE_OUTSIDE(span, (word & UINT32_MAX) | word >> 32 << PYTHON_DIGIT_BITS);
            if (wants_plain)
                empty &= ARE_OUTSIDE(span, word & targets_address(UINT64_MAX));
        }
        if (!((empty[0] & empty[1] & empty[2] & empty[3]) >> 63))
            break;
    }
    return done;
}

void disguised_search(const struct search *shared, struct range left, uint64_t end)
{
    const struct search search = *shared;
    const struct telltale telltale = telltale_of(search.span);
    const uint64_t *words;
    uint64_t last = 0, from = left.start;
    for (size_t count; (count = window_next_words(&search.graph->window, &left, end, &words));)
        for (size_t i = 0; i < count; last = words[i++]) {
            size_t empty = i % STRETCH_WORDS == 1 && i + STRETCH_WORDS <= count
                               ? count_empty(search.span, search.wants_plain, words + i, count - i)
                               : 0;
            if (empty) {
                i += empty - 1;
                continue;
            }
            uint64_t word = words[i];
            if (!(word | last))
                continue;
            from = left.start - (count - i) * sizeof word;
            if (search.wants_plain)
                try_address(&search, targets_address(word), from, true);
            if (is_telling(telltale, last) || is_telling(telltale, word))
                try_pair(&search, last, word, from);
            if (word & 1) /* as Ruby and OCaml keep an integer */
                try_address(&search, word >> 1, from, false);
            if ((last == PYTHON_OLD_TAG || last == PYTHON_TAG) &&
                (i < PYTHON_WORDS_BEFORE_DIGITS ||
                 words[i - PYTHON_WORDS_BEFORE_DIGITS] <= UINT32_MAX))
                try_address(&search, (uint32_t)word | word >> 32 << PYTHON_DIGIT_BITS, from, false);
        }
    try_pair(&search, last, 0, from);
}

void disguised_search_blocks(const struct search *search)
{
    const struct graph *graph = search->graph;
    for (uint32_t node = 1; node <= graph->nodes.count; node++)
        if (graph_is_reached(graph, node)) {
            struct range range = graph_range(graph, node);
            bool has_neighbour = node < graph->nodes.count &&
                                 graph_range(graph, node + 1).start - range.end < NODE_IS_LARGE;
            disguised_search(search, range, has_neighbour ? UINT64_MAX : range.end);
        }
}

/* Only a block's very start counts, or chance would hide many. */
static void mark_start(void *context, uint64_t address, uint64_t from, bool is_plain)
{
    struct marks *marks = context;
    (void)is_plain;
    marks_add(marks, graph_node_at(marks->graph, address), (struct root){from, ROOT_MAPPING});
}

static void mark_from_code(void *context, uint64_t address, uint64_t from, bool is_plain)
{
    struct marks *marks = context;
    (void)is_plain;
    marks_add(marks, graph_find(marks->graph, address, false), (struct root){from, ROOT_MAPPING});
}

void disguised_mark(struct marks *marks, const root_list *roots)
{
    struct graph *graph = marks->graph;
    uint32_t first = graph_next_unmarked(graph, 0), last = graph->nodes.count;
    if (!first)
        return;
    while (graph_has(graph, last, NODE_MARKED))
        last--;
    struct search search = {graph,
                            {graph_range(graph, first).start, graph_range(graph, last).end},
                            mark_start,
                            marks,
                            false};
    marks->keeps_log = true;
    disguised_search_blocks(&search);
    VEC_EACH (root, roots) {
        search.found = root->is_code ? mark_from_code : mark_start;
        disguised_search(&search, root->range, root->range.end);
    }
    search.found = mark_start;
    marks_follow(marks);
    for (size_t done = 0; done < marks->log.count; done++) {
        struct range range = graph_range(graph, marks->log.items[done]);
        disguised_search(&search, range, range.end);
        marks_follow(marks);
    }
    marks->keeps_log = false;
}
