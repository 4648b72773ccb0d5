/* Reads DWARF's integers from a range of bytes. A read past the end gives 0 and marks the cursor
 * as failed for good, so that a parser need only check once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline uint64_t cursor_fail(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
    return 0;
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

/* Splits off the next `bytes` bytes. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t bytes)
{
    if (bytes > cursor_left(cursor))
        bytes = cursor_fail(cursor);
    cursor->at += bytes;
    return (struct cursor){cursor->at - bytes, cursor->at, cursor->failed};
}

/* A little-endian integer of 1 to 8 bytes. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, unsigned bytes)
{
    if (bytes > cursor_left(cursor))
        return cursor_fail(cursor);
    uint64_t value = 0;
    for (unsigned i = 0; i < bytes; i++)
        value |= (uint64_t)*cursor->at++ << 8 * i;
    return value;
}

/* Signed values are returned in two's complement: sums and products then wrap, as addresses do. */
static inline uint64_t sign_extend(uint64_t value, unsigned bits)
{
    uint64_t sign = bits ? (uint64_t)1 << (bits - 1) : 0;
    return (value ^ sign) - sign;
}

static inline uint64_t cursor_signed(struct cursor *cursor, unsigned bytes)
{
    return sign_extend(cursor_unsigned(cursor, bytes), 8 * bytes);
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned bits = 7; bits <= 70; bits += 7) {
        uint64_t byte = cursor_unsigned(cursor, 1);
        value |= (byte & 0x7f) << (bits - 7);
        if (byte < 0x80)
            return is_signed && bits < 64 ? sign_extend(value, bits) : value;
    }
    return cursor_fail(cursor);
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    return cursor_leb128(cursor, false);
}

static inline uint64_t cursor_sleb(struct cursor *cursor)
{
    return cursor_leb128(cursor, true);
}
