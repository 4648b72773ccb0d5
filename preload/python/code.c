#include "preload/python/code.h"

enum { LONGEST_CHARACTER_BYTES = 4 };

/* ---- Text ---- */

static size_t encode(uint32_t character, char *out)
{
    /* Python keeps each byte of a path that is not UTF-8 as one of these surrogates. */
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *out = (char)character;
        return 1;
    }
    size_t length = character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = length; i-- > 1; character >>= 6)
        out[i] = (char)(0x80 | (character & 0x3f));
    *out = (char)(0xff00 >> length | character);
    return length;
}

size_t python_copy_text(struct probe *probe, uintptr_t text, char *out, size_t capacity)
{
    const struct python_layout *layout = &python.layout;
    if (!probe_finds(probe, layout, text, python.text_type, layout->ascii_text) ||
        !text_is_compact(layout, text))
        return 0;
    unsigned state = text_state(layout, text);
    size_t width = state >> TEXT_KIND_SHIFT & 7, count = PEEK(size_t, text, OBJECT_LENGTH(layout));
    uintptr_t at = text + (state & TEXT_ASCII ? layout->ascii_text : layout->wide_text);
    count = count < capacity ? count : capacity;
    if (__builtin_popcountl(width) != 1 || !probe_allows(probe, at, count * width))
        return 0;
    size_t length = 0;
    for (; count && length + LONGEST_CHARACTER_BYTES <= capacity; count--, at += width)
        length += encode(width == 1   ? PEEK(uint8_t, at, 0)
                         : width == 2 ? PEEK(uint16_t, at, 0)
                                      : PEEK(uint32_t, at, 0),
                         out + length);
    return length;
}

/* ---- Lines. Each version's table is a series of steps, in instructions and in lines. ---- */

struct table {
    const uint8_t *at, *end;
};

/* In 3.9 a pair tells how far on the next line starts. */
static int64_t steps_by_starts(struct table table, int64_t offset)
{
    int64_t lines = 0;
    for (; table.at + 1 < table.end && (offset -= table.at[0]) >= 0; table.at += 2)
        lines += (int8_t)table.at[1];
    return lines;
}

/* In 3.10 a pair is the length of a range, and its line. */
static int64_t steps_by_ranges(struct table table, int64_t offset)
{
    enum { NO_LINE = -128 };
    int64_t lines = 0;
    for (; table.at + 1 < table.end && offset >= 0; table.at += 2) {
        offset -= table.at[0];
        lines += (int8_t)table.at[1] == NO_LINE ? 0 : (int8_t)table.at[1];
    }
    return lines;
}

static int64_t signed_number(const uint8_t *at, const uint8_t *end)
{
    enum { DIGIT_BITS = 6, MORE = 1 << DIGIT_BITS };
    uint64_t number = 0;
    for (unsigned shift = 0; at < end && shift < 32; shift += DIGIT_BITS) {
        number |= (uint64_t)(*at % MORE) << shift;
        if (!(*at++ & MORE))
            break;
    }
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

/* From 3.11 on, only an entry's first byte has its top bit set. It gives a form and a length. */
static int64_t steps_by_locations(struct table table, int64_t offset)
{
    enum { FIRST_SHORT_STEP = 10, NO_COLUMNS = 13, LONG_FORM = 14 };
    int64_t lines = 0;
    while (table.at < table.end && offset >= 0) {
        int first = *table.at++, form = first >> 3 & 15;
        offset -= 2L * (first % 8 + 1);
        if (form < FIRST_SHORT_STEP) {
            table.at++;
        } else if (form < NO_COLUMNS) {
            lines += form - FIRST_SHORT_STEP;
            table.at += 2;
        } else if (form <= LONG_FORM) {
            lines += signed_number(table.at, table.end);
            while (table.at < table.end && *table.at < 0x80)
                table.at++;
        }
    }
    return lines;
}

int32_t python_line(struct probe *probe, uintptr_t code, int32_t offset)
{
    const struct python_layout *layout = &python.layout;
    int64_t line = PEEK(int32_t, code, layout->code_first_line);
    uintptr_t bytes = PEEK(uintptr_t, code, layout->code_lines);
    if (!probe_finds(probe, layout, bytes, python.bytes_type, BYTES_DATA(layout)))
        return 0;
    size_t length = PEEK(size_t, bytes, OBJECT_LENGTH(layout));
    if (length && !probe_allows(probe, bytes + BYTES_DATA(layout), length))
        return 0;
    const uint8_t *start = (const uint8_t *)bytes + BYTES_DATA(layout);
    struct table table = {start, start + length};
    line += layout->minor == 9    ? steps_by_starts(table, offset)
            : layout->minor == 10 ? steps_by_ranges(table, offset)
                                  : steps_by_locations(table, offset);
    return line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}
