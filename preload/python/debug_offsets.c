#include "preload/python/debug_offsets.h"

#include <string.h>

enum { MOST_NUMBERS = 160, FREE_THREADED = 2, ANY = -1 };

struct debug_offsets debug_offsets_at(uintptr_t runtime, size_t runtime_bytes)
{
    static const char cookie[] = "xdebugpy";
    const uint64_t *numbers = (const uint64_t *)runtime;
    if (!runtime || runtime_bytes < MOST_NUMBERS * sizeof *numbers ||
        memcmp(numbers, cookie, strlen(cookie)) != 0)
        return (struct debug_offsets){0};
    return (struct debug_offsets){numbers, MOST_NUMBERS, numbers[FREE_THREADED]};
}

static bool has_run(struct debug_offsets offsets, const int *run, size_t length)
{
    for (size_t first = 0; first + length <= offsets.count; first++) {
        size_t same = 0;
        while (same < length &&
               (run[same] == ANY || offsets.numbers[first + same] == (uint64_t)run[same]))
            same++;
        if (same == length)
            return true;
    }
    return false;
}

#define HAS_RUN(offsets, ...) \
    has_run(offsets, (const int[]){__VA_ARGS__}, sizeof(int[]){__VA_ARGS__} / sizeof(int))

bool debug_offsets_confirm(struct debug_offsets offsets, const struct python_layout *layout)
{
    int frame_copy = layout->frame_copy ? layout->frame_copy : ANY,
        code_copies = layout->code_copies ? layout->code_copies : ANY;
    return HAS_RUN(offsets, STATE_PREVIOUS, STATE_NEXT, STATE_INTERPRETER, layout->thread_frame) &&
           HAS_RUN(offsets, layout->frame_previous, layout->frame_code, layout->frame_instruction,
                   ANY, layout->frame_owner, ANY, frame_copy) &&
           HAS_RUN(offsets, layout->code_file, ANY, layout->code_name, layout->code_lines,
                   layout->code_first_line, ANY, ANY, ANY, layout->code_bytes, code_copies) &&
           HAS_RUN(offsets, OBJECT_LENGTH(layout), BYTES_DATA(layout), ANY, TEXT_STATE(layout),
                   OBJECT_LENGTH(layout), layout->ascii_text);
}

/* The kernel's id for the thread comes next. */
bool debug_offsets_confirm_thread_id(struct debug_offsets offsets,
                                     const struct python_layout *layout)
{
    return HAS_RUN(offsets, layout->thread_id, layout->thread_id + sizeof(uint64_t));
}
