/* The moments at which each of a process's heap sites has its live bytes on record. */
#pragma once

#include "export/model/model.h"

enum { MAX_HEAP_POINTS = 1 + HISTORY_POINTS + RECENT_POINTS + 1 };

/* In time order, from the process's start to its end. They are closer together near the end. */
struct heap_points {
    uint32_t count;
    struct heap_point {
        uint64_t time_ns;
        enum { POINT_START, POINT_EVEN, POINT_RECENT, POINT_END } kind;
        uint32_t place; /* in `history`, or in `gained_bytes` */
    } items[MAX_HEAP_POINTS];
};

struct heap_points heap_points_of(const struct model_process *process);

/* `recent` is the site's, or NULL if it has none. */
uint64_t heap_bytes_at(struct heap_point point, const struct model_heap_site *site,
                       const struct model_recent_heap *recent);

/* Adds to `totals` how each site changed between the points of its process that are nearest to two
 * times. The run gets the points of the process whose heap changed most. */
void heap_changes_add(struct totals *totals, struct model *model, uint64_t start_ns,
                      uint64_t end_ns);
