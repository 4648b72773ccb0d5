/* How each version of CPython lays out its objects. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Offsets in bytes, for 64-bit processors. 0 marks a field that a version lacks, unless noted. */
struct python_layout {
    uint8_t minor;
    uint8_t thread_id;
    uint8_t thread_frame;                  /* or, with `has_cframe`, the innermost cframe */
    bool has_cframe;                       /* which lies on the C stack, and points to the frame */
    uint8_t cframe_frame, cframe_previous; /* the first may be at 0 */
    uint8_t frame_code;                    /* may be at 0 */
    uint8_t frame_previous, frame_instruction, frame_owner, frame_is_entry;
    uint8_t code_file, code_name, code_lines, code_first_line;
    uint8_t code_first_traceable, code_version;
    uint8_t code_bytes; /* from 3.11 on, the instructions follow */
    uint8_t ascii_text, wide_text;
    /* Only without the GIL. Every object's header is this much longer, */
    uint8_t header_growth;
    uint8_t text_state_shift;        /* a string's bits may be further up, */
    uint8_t code_copies, frame_copy; /* and each thread may run its own copy of the instructions */
};

/* What every version's objects start with. */
enum { OBJECT_REFERENCES = 0, GROWTH_WITHOUT_GIL = 16 };
#define OBJECT_TYPE(layout) (8 + (layout)->header_growth)
#define OBJECT_LENGTH(layout) (16 + (layout)->header_growth)
#define TEXT_STATE(layout) (32 + (layout)->header_growth)
#define BYTES_DATA(layout) (32 + (layout)->header_growth)
#define TYPE_INSTANCE_BYTES(layout) (32 + (layout)->header_growth)

/* And every version's thread states, which each interpreter keeps in a list. */
enum { STATE_PREVIOUS = 0, STATE_NEXT = 8, STATE_INTERPRETER = 16 };

/* Before 3.11 a frame is an object, and each has a call of the evaluator to itself. */
#define FRAME_OBJECTS                                                              \
    .thread_frame = 24, .frame_code = 32, .frame_previous = 24, .code_file = 104,  \
    .code_name = 112, .code_lines = 120, .code_first_line = 40, .code_bytes = 176, \
    .ascii_text = 48, .wide_text = 72
#define QUALIFIED_CODE \
    .frame_instruction = 56, .code_file = 112, .code_name = 128, .code_lines = 136
#define ENTRY_FRAMES                                                                \
    QUALIFIED_CODE, .frame_previous = 8, .code_first_line = 68, .code_version = 92, \
                    .ascii_text = 40, .wide_text = 56
#define STACK_REFERENCES                                                              \
    ENTRY_FRAMES, .thread_frame = 72, .frame_owner = 74, .code_first_traceable = 192, \
                  .code_bytes = 208
#define WITHOUT_GIL                                                                 \
    .header_growth = GROWTH_WITHOUT_GIL, .thread_frame = 72, .frame_previous = 8,   \
    .frame_instruction = 56, .code_file = 128, .code_name = 144, .code_lines = 152, \
    .code_first_line = 84, .code_version = 108, .ascii_text = 56, .wide_text = 72
#define CODE_COPIES                                                                 \
    WITHOUT_GIL, .frame_owner = 78, .code_first_traceable = 208, .code_bytes = 232, \
                 .text_state_shift = 6, .code_copies = 224, .frame_copy = 72

/* By version, first with the GIL and then without. */
static const struct python_layout python_layouts[] = {
    {9, 176, FRAME_OBJECTS, .frame_instruction = 104},
    {10, 176, FRAME_OBJECTS, .frame_instruction = 96},
    {11, 152, QUALIFIED_CODE, .thread_frame = 56, .has_cframe = true, .cframe_frame = 8,
     .cframe_previous = 16, .frame_code = 32, .frame_previous = 48, .frame_owner = 69,
     .frame_is_entry = 68, .code_first_line = 72, .code_first_traceable = 168, .code_bytes = 184,
     .ascii_text = 48, .wide_text = 72},
    {12, 136, ENTRY_FRAMES, .thread_frame = 56, .has_cframe = true, .frame_owner = 70,
     .code_first_traceable = 176, .code_bytes = 192},
    {13, 152, ENTRY_FRAMES, .thread_frame = 72, .frame_owner = 70, .code_first_traceable = 184,
     .code_bytes = 200},
    {14, 152, STACK_REFERENCES},
    {15, 176, STACK_REFERENCES},
    {13, 152, WITHOUT_GIL, .frame_owner = 70, .code_first_traceable = 200, .code_bytes = 216},
    {14, 152, CODE_COPIES},
    {15, 176, CODE_COPIES},
};

enum { OLDEST_MINOR = 9, PYTHON_LAYOUTS = sizeof python_layouts / sizeof *python_layouts };
