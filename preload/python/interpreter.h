/* The process's CPython interpreter: where it is, and how its version lays out its objects. */
#pragma once

#include <link.h>

#include "preload/base/sys.h"

/* Offsets in bytes, for 64-bit processors. 0 marks a field that a version lacks, unless noted. */
struct python_layout {
    uint8_t minor;
    uint8_t thread_frame;                  /* or, with `has_cframe`, the innermost cframe */
    bool has_cframe;                       /* which lies on the C stack, and points to the frame */
    uint8_t cframe_frame, cframe_previous; /* the first may be at 0 */
    uint8_t frame_code;                    /* may be at 0 */
    uint8_t frame_previous, frame_instruction, frame_owner, frame_is_entry;
    uint8_t code_file, code_name, code_lines, code_first_line;
    uint8_t code_first_traceable, code_version;
    uint8_t code_bytes; /* from 3.11 on, the instructions follow */
    uint8_t ascii_text, wide_text;
};

/* What every version's objects start with. */
enum { OBJECT_REFERENCES = 0, OBJECT_TYPE = 8, OBJECT_LENGTH = 16 };

struct span_of_memory {
    uintptr_t start, bytes;
};

static inline bool memory_holds(struct span_of_memory span, uintptr_t address)
{
    return address - span.start < span.bytes;
}

/* The other members are set before `is_present`, and mean nothing without it. */
extern struct python {
    _Atomic bool is_present;
    struct span_of_memory runtime; /* _PyRuntime, which holds the GIL; empty without `is_present` */
    bool can_be_unloaded;
    struct span_of_memory module, evaluator, libc;
    struct python_layout layout;
    uintptr_t code_type, text_type, bytes_type;
    /* These two only read a variable and a pthread key, so a signal handler may call them. */
    uintptr_t (*thread_state)(void);
    int (*is_finalizing)(void);
} python __attribute__((visibility("hidden")));

enum python_verdict { PYTHON_NOT_HERE, PYTHON_ADOPTED, PYTHON_UNKNOWN_VERSION };

/* Makes a loaded module the interpreter, if it is one and there is none yet. Calls nothing in it.
 */
enum python_verdict python_examine(const struct link_map *object, bool can_be_unloaded);

/* Call when code has been unloaded, which may have been the interpreter. */
void python_check_presence(void);
