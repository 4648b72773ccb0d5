#include "export/trace/wire.h"

enum { VARINT_BITS = 7, VARINT_MORE = 0x80, TYPE_BITS = 3, TYPE_MASK = 7 };

static uint8_t *put_varint(uint8_t *at, uint64_t value)
{
    for (; value >= VARINT_MORE; value >>= VARINT_BITS)
        *at++ = (uint8_t)value | VARINT_MORE;
    *at++ = (uint8_t)value;
    return at;
}

static uint8_t *put_tag(uint8_t *at, uint32_t field)
{
    return put_varint(at, (uint64_t)field << TYPE_BITS | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
}

void wire_put_head(wire_buffer *buffer, uint32_t field, size_t size)
{
    VEC_RESERVE(buffer, buffer->count + WIRE_HEAD_BYTES + size);
    buffer->count = put_varint(put_tag(buffer->items + buffer->count, field), size) - buffer->items;
}

void wire_put_raw(wire_buffer *buffer, const void *data, size_t size)
{
    if (!size)
        return;
    VEC_RESERVE(buffer, buffer->count + size);
    memcpy(buffer->items + buffer->count, data, size);
    buffer->count += size;
}

void wire_put_bytes(wire_buffer *buffer, uint32_t field, const void *data, size_t size)
{
    wire_put_head(buffer, field, size);
    wire_put_raw(buffer, data, size);
}

void wire_put_message(wire_buffer *buffer, uint32_t field, const ProtobufCMessage *message)
{
    wire_put_head(buffer, field, protobuf_c_message_get_packed_size(message));
    buffer->count += protobuf_c_message_pack(message, buffer->items + buffer->count);
}

void wire_put_small_message(wire_buffer *buffer, uint32_t field, const ProtobufCMessage *message,
                            size_t limit_bytes)
{
    VEC_RESERVE(buffer, buffer->count + WIRE_HEAD_BYTES + limit_bytes);
    /* Most lengths take one byte. The message moves up if this one takes more. */
    uint8_t *length = put_tag(buffer->items + buffer->count, field), digits[WIRE_HEAD_BYTES];
    size_t size = protobuf_c_message_pack(message, length + 1), length_bytes = 1;
    if (size >= VARINT_MORE) {
        length_bytes = put_varint(digits, size) - digits;
        memmove(length + length_bytes, length + 1, size);
    }
    buffer->count = put_varint(length, size) + size - buffer->items;
}

void wire_put_numbered(wire_buffer *buffer, uint32_t field, uint32_t number_field, uint64_t number,
                       struct wire_span rest)
{
    uint8_t start[WIRE_HEAD_BYTES];
    uint64_t tag = (uint64_t)number_field << TYPE_BITS | PROTOBUF_C_WIRE_TYPE_VARINT;
    size_t size = put_varint(put_varint(start, tag), number) - start;
    wire_put_head(buffer, field, size + rest.size);
    wire_put_raw(buffer, start, size);
    wire_put_raw(buffer, rest.data, rest.size);
}

static bool take_varint(struct wire_span *input, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && input->size; shift += VARINT_BITS) {
        uint8_t byte = *input->data++;
        input->size--;
        *value |= (uint64_t)(byte & (VARINT_MORE - 1)) << shift;
        if (!(byte & VARINT_MORE))
            return true;
    }
    return false;
}

bool wire_take_head(struct wire_span *input, uint64_t *field, uint64_t *size)
{
    uint64_t tag;
    if (!take_varint(input, &tag) || (tag & TYPE_MASK) != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        return false;
    *field = tag >> TYPE_BITS;
    return take_varint(input, size);
}

bool wire_take_field(struct wire_span *input, uint64_t *field, struct wire_span *content)
{
    uint64_t size;
    if (!wire_take_head(input, field, &size) || size > input->size)
        return false;
    *content = (struct wire_span){input->data, size};
    input->data += size;
    input->size -= size;
    return true;
}
