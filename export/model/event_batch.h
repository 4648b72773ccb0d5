/* Sorted events, packed into about a tenth of their size. Most of an event is the same as in one
 * shortly before it, and the rest is close to the one just before. */
#pragma once

#include "export/model/model.h"

enum { BATCH_SHAPES = 64 };

/* What the packer and the unpacker both know at some place in a batch. */
struct batch_state {
    struct event_shape {
        uint32_t thread, name, stack, arg_mask, category;
    } shapes[BATCH_SHAPES];
    uint64_t start_ns;
    struct args args; /* the latest value of each */
};

/* The events' args are in `arg_values`. */
struct event_batch event_batch_pack(const struct model_event *events, size_t count,
                                    const uint64_t *arg_values);

struct batch_reader {
    const uint8_t *at, *end;
    struct model_event event; /* the latest, whose args are in `state.args` */
    struct batch_state state;
};

void batch_reader_open(struct batch_reader *reader, const struct event_batch *batch);

/* Returns false at the end. */
bool batch_reader_next(struct batch_reader *reader);
