#include "export/scan/graph/shortcuts.h"

#include "symbolize/base/memory.h"

enum { LANES = 32, MOST_STEPS = 8 * NODES_PER_POST };

uint32_t *shortcuts_find(const struct graph *graph)
{
    uint32_t posts = graph->nodes.count / NODES_PER_POST, started = 0;
    uint32_t *next_posts = xcalloc(posts + 1, sizeof *next_posts);
    struct lane {
        uint32_t post, node, steps;
    } lanes[LANES] = {0};
    for (bool is_busy = true; is_busy;) {
        is_busy = false;
        for (struct lane *lane = lanes; lane < lanes + LANES; lane++) {
            uint32_t link = graph->links.items[lane->node];
            lane->node = link & LAST_EDGE && lane->steps++ < MOST_STEPS ? link & ~LAST_EDGE : 0;
            if (lane->node % NODES_PER_POST == 0) {
                next_posts[lane->post] = lane->node;
                uint32_t post = started < posts ? ++started : 0;
                *lane = (struct lane){post, post * NODES_PER_POST, 0};
            }
            __builtin_prefetch(&graph->links.items[lane->node]);
            is_busy |= lane->node;
        }
    }
    return next_posts;
}
