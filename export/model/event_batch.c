/* An event is the place of its shape, that shape if it is new there, and then numbers of 7 bits a
 * byte: its start, its duration and its args. */
#include "export/model/event_batch.h"

#include "symbolize/base/memory.h"

enum {
    DIGIT_BITS = 7,
    MORE_DIGITS = 1 << DIGIT_BITS,
    NEW_SHAPE = 0x80,
    NUMBER_BYTES = 10,
    MOST_EVENT_BYTES = 1 + sizeof(struct event_shape) + (size_t)(2 + ARG_KINDS) * NUMBER_BYTES,
};

static uint8_t *put_number(uint8_t *at, uint64_t number)
{
    for (; number >= MORE_DIGITS; number >>= DIGIT_BITS)
        *at++ = (uint8_t)number | MORE_DIGITS;
    *at = (uint8_t)number;
    return at + 1;
}

static inline uint64_t take_number(const uint8_t **at)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += DIGIT_BITS) {
        uint8_t digit = *(*at)++;
        number |= (uint64_t)(digit % MORE_DIGITS) << shift;
        if (digit < MORE_DIGITS)
            return number;
    }
}

/* The sign goes last, so that a small step is short in either direction. */
static uint8_t *put_step(uint8_t *at, uint64_t *latest, uint64_t value)
{
    uint64_t step = value - *latest;
    *latest = value;
    return put_number(at, step << 1 ^ -(step >> 63));
}

static inline void take_step(const uint8_t **at, uint64_t *latest)
{
    uint64_t number = take_number(at);
    *latest += number >> 1 ^ -(number & 1);
}

static uint8_t *put_shape(uint8_t *at, struct batch_state *state, const struct model_event *event)
{
    struct event_shape shape = {event->thread, event->name, event->stack, event->arg_mask,
                                event->category};
    uint8_t place = hash_mix(event->name ^ event->arg_mask, event->stack) % BATCH_SHAPES;
    bool is_known = memcmp(&state->shapes[place], &shape, sizeof shape) == 0;
    *at++ = is_known ? place : place | NEW_SHAPE;
    if (is_known)
        return at;
    state->shapes[place] = shape;
    at = put_number(put_number(put_number(at, shape.thread), shape.name), shape.stack);
    return put_number(put_number(at, shape.arg_mask), shape.category);
}

struct event_batch event_batch_pack(const struct model_event *events, size_t count,
                                    const uint64_t *arg_values)
{
    struct batch_state state = {0};
    VEC(uint8_t) bytes = {0};
    for (const struct model_event *event = events; event < events + count; event++) {
        VEC_RESERVE(&bytes, bytes.count + MOST_EVENT_BYTES + NUMBER_BYTES);
        uint8_t *at = put_shape(bytes.items + bytes.count, &state, event);
        at = put_step(at, &state.start_ns, event->start_ns);
        at = put_number(at, (uint64_t)event->duration_ns - DURATION_INSTANT);
        size_t arg = event->first_arg;
        for (uint32_t left = event->arg_mask; left; left &= left - 1)
            at = put_step(at, &state.args.values[__builtin_ctz(left)], arg_values[arg++]);
        bytes.count = at - bytes.items;
    }
    return (struct event_batch){xrealloc(bytes.items, bytes.count), bytes.count};
}

void batch_reader_open(struct batch_reader *reader, const struct event_batch *batch)
{
    *reader = (struct batch_reader){.at = batch->bytes, .end = batch->bytes + batch->size};
}

bool batch_reader_next(struct batch_reader *reader)
{
    const uint8_t *at = reader->at;
    if (at == reader->end)
        return false;
    struct batch_state *state = &reader->state;
    struct event_shape *shape = &state->shapes[*at % BATCH_SHAPES];
    if (*at++ & NEW_SHAPE) {
        shape->thread = take_number(&at);
        shape->name = take_number(&at);
        shape->stack = take_number(&at);
        shape->arg_mask = take_number(&at);
        shape->category = take_number(&at);
    }
    take_step(&at, &state->start_ns);
    reader->event =
        (struct model_event){.start_ns = state->start_ns,
                             .duration_ns = (int64_t)(take_number(&at) + DURATION_INSTANT),
                             .thread = shape->thread,
                             .name = shape->name,
                             .stack = shape->stack,
                             .arg_mask = shape->arg_mask,
                             .category = shape->category};
    state->args.present = shape->arg_mask;
    for (uint32_t left = shape->arg_mask; left; left &= left - 1)
        take_step(&at, &state->args.values[__builtin_ctz(left)]);
    reader->at = at;
    return true;
}
