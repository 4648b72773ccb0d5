/* The names and lines of a code object, read without calling the interpreter. */
#pragma once

#include "preload/python/probe.h"

enum { TEXT_KIND_SHIFT = 2, TEXT_COMPACT = 1 << 5, TEXT_ASCII = 1 << 6 };

static ALWAYS_INLINE unsigned text_state(const struct python_layout *layout, uintptr_t text)
{
    return PEEK(uint16_t, text, TEXT_STATE(layout)) >> layout->text_state_shift;
}

/* Whether a string's characters follow its header. */
static ALWAYS_INLINE bool text_is_compact(const struct python_layout *layout, uintptr_t text)
{
    return text_state(layout, text) & TEXT_COMPACT;
}

/* Writes as much of a string as fits, in UTF-8 and unterminated. Returns its length, which is 0 for
 * anything but a string. */
size_t python_copy_text(struct probe *probe, uintptr_t text, char *out, size_t capacity);

/* The line of the instruction at this offset. One that has none goes with the one before it. */
int32_t python_line(struct probe *probe, uintptr_t code, int32_t offset);
