/* The framing of protobuf fields. protobuf-c packs and unpacks what is inside them; these let a
 * long repeated field be written and read one item at a time. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbolize/base/vec.h"

enum { WIRE_HEAD_BYTES = 20 }; /* the most that a tag and a length take */

typedef VEC(uint8_t) wire_buffer;

struct wire_span {
    const uint8_t *data;
    size_t size;
};

/* Appends the tag and length of a field whose `size` bytes follow. */
void wire_put_head(wire_buffer *buffer, uint32_t field, size_t size);
void wire_put_raw(wire_buffer *buffer, const void *data, size_t size);
void wire_put_bytes(wire_buffer *buffer, uint32_t field, const void *data, size_t size);
void wire_put_message(wire_buffer *buffer, uint32_t field, const ProtobufCMessage *message);
/* The same in one pass, for a message that is known to pack into `limit_bytes`. */
void wire_put_small_message(wire_buffer *buffer, uint32_t field, const ProtobufCMessage *message,
                            size_t limit_bytes);

/* Appends a message that has one number, and then fields that are packed already. */
void wire_put_numbered(wire_buffer *buffer, uint32_t field, uint32_t number_field, uint64_t number,
                       struct wire_span rest);

/* These consume a length-delimited field's head, or all of the field, from the front of `input`.
 * They return false for anything else, or if it is cut short. */
bool wire_take_head(struct wire_span *input, uint64_t *field, uint64_t *size);
bool wire_take_field(struct wire_span *input, uint64_t *field, struct wire_span *content);
