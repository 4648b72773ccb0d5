/* Critical paths: the chain of threads, each woken by the one before, that some end waited for.
 *
 * The model has one for the root, for each process that lived long enough to have been sampled
 * well, and for each stall. Those of processes last from their start to their end. */
#pragma once

#include "export/base/numbers.h"
#include "export/model/model.h"

/* The most segments that a path has. */
enum { ROOT_PATH_SEGMENTS = 1024, OTHER_PATH_SEGMENTS = 128 };

/* One path's segments, in the model. It has none if the path is not known. */
struct path {
    const struct model_segment *items;
    size_t count;
};

/* To the end of the process with this pid, or of the root if that is 0. */
struct path path_to_end(const struct model *model, int32_t pid);
struct path path_of_stall(const struct model *model, process_id process, uint64_t start_ns);

static inline uint64_t path_length_ns(struct path path)
{
    return path.count ? time_between(path.items->start_ns, path.items[path.count - 1].end_ns) : 0;
}

/* For how long its thread slept. Such time holds up a run, but is no work. */
static inline uint64_t segment_sleep_ns(const struct model_segment *segment)
{
    bool is_asleep = segment->kind == SEGMENT_ASLEEP || segment->kind == SEGMENT_UNEXPLAINED;
    return is_asleep ? time_between(segment->start_ns, segment->end_ns) : 0;
}

/* Whether so much of it lies outside its owner's main thread that this thread's own time does not
 * tell the story. */
bool path_matters(const struct model *model, struct path path);

/* The first program that the process ran, before any exec. */
process_id path_first_image(const struct model *model, process_id id);

/* How finely the library samples paths at this time. */
uint64_t path_step_ns(const struct model *model, uint64_t time_ns);

/* A path that is being traced back from its end. Start with `goal`, which has the fields that all
 * of its segments share, and `reached_ns`. */
struct path_builder {
    struct model_segment goal;
    uint64_t reached_ns;
    VEC(struct model_segment) segments; /* the latest first */
};

/* Extends it back to the segment's start, or to its own if that is later. */
void path_extend(struct path_builder *builder, struct model_segment segment);

/* Adds the path to the model, sampled anew if it has too many segments, and frees the builder. */
void path_finish(struct path_builder *builder, struct model *model);

/* Cuts the paths of processes to a stretch of time. */
void paths_cut(struct model *model, uint64_t start_ns, uint64_t end_ns);
