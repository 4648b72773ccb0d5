/* Finds the perf map that a process wrote, and no other's.
 *
 * A map has no times, and a runtime reuses the addresses of code that it has dropped. So the
 * watcher notes how large the map was as the recording grew, which tells what a stack could have
 * run in. */
#pragma once

#include "export/recording/file.h"
#include "symbolize/base/index.h"
#include "symbolize/base/vec.h"
#include "symbolize/perf_map.h"

/* They outlast a conversion, since a file may be gone by the next. A zeroed one is empty. */
struct perf_maps {
    VEC(struct kept_map) kept;
    struct map by_writer;
    uint64_t bytes;
};

struct found_map {
    struct perf_map *map; /* NULL if there is none to use */
    const char *problem;  /* a phrase about the file, or NULL */
    VEC(struct map_size {
        uint64_t recording_bytes, map_bytes; /* the second was read after the first */
    })
    sizes; /* none if the process was not followed */
};

/* For the watcher to call often: the first with each live process, and then the second. */
void perf_maps_notice(struct perf_maps *maps, const struct recording_file *file, ref process);
void perf_maps_follow(struct perf_maps *maps, const struct recording_file *file);

/* What the result points to lasts until the next call for that process, or to perf_maps_follow. */
struct found_map perf_maps_get(struct perf_maps *maps, const struct recording_file *file,
                               const struct recorded_process *process);

/* How much of the map had been written, at most, when a stack was first recorded. */
uint64_t found_map_bytes_at(const struct found_map *found, ref stack);

void perf_maps_free(struct perf_maps *maps);
