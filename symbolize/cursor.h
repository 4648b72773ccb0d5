/* Reads DWARF's encodings from a span of bytes. Reading past its end gives zeros and sets `failed`.
 * Unlike the unwinder's, which runs in the traced program, it reads either byte order. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const unsigned char *at, *end;
    bool big_endian, failed;
};

/* Steps over `size` bytes, and returns a cursor for just those. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > (uint64_t)(cursor->end - cursor->at)) {
        cursor->at = cursor->end;
        cursor->failed = true;
        return *cursor;
    }
    struct cursor part = *cursor;
    part.end = cursor->at += size;
    return part;
}

static inline uint64_t cursor_number(struct cursor *cursor, uint64_t size)
{
    struct cursor bytes = cursor_take(cursor, size);
    uint64_t value = 0;
    while (bytes.at < bytes.end)
        value = value << 8 | (bytes.big_endian ? *bytes.at++ : *--bytes.end);
    return value;
}

/* LEB128. A negative number comes in two's complement. */
static inline uint64_t cursor_varint(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = cursor_number(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) ? value | ~UINT64_C(0x7f) << shift : value;
    }
    cursor->failed = true;
    return 0;
}

static inline const char *cursor_string(struct cursor *cursor)
{
    size_t room = (size_t)(cursor->end - cursor->at);
    struct cursor text =
        cursor_take(cursor, room ? strnlen((const char *)cursor->at, room) + 1 : 1);
    return text.failed ? "" : (const char *)text.at;
}
