/* From 3.13 on, an interpreter lists the offsets of its fields at the start of _PyRuntime, as
 * _Py_DebugOffsets. That list grows in the middle with each version, but the fields that we read
 * have kept their order and their neighbours. So we look for those runs of numbers. */
#pragma once

#include <stddef.h>

#include "preload/python/layouts.h"

enum { FIRST_MINOR_WITH_OFFSETS = 13 };

/* All zeros if there is no such list. */
struct debug_offsets {
    const uint64_t *numbers;
    size_t count;
    bool lacks_gil;
};

struct debug_offsets debug_offsets_at(uintptr_t runtime, size_t runtime_bytes);

/* Whether each pointer that a walk of the frames follows is where the layout has it. */
bool debug_offsets_confirm(struct debug_offsets offsets, const struct python_layout *layout);

/* This one moves more often, and a walk can do without it. */
bool debug_offsets_confirm_thread_id(struct debug_offsets offsets,
                                     const struct python_layout *layout);
