/* The process's CPython interpreter: where it is, and which version. */
#pragma once

#include <link.h>

#include "preload/base/sys.h"
#include "preload/python/layouts.h"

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
    uint8_t layout_index; /* in `python_layouts` */
    uintptr_t code_type, text_type, bytes_type;
    /* These only read a variable or a pthread key, so a signal handler may call them. */
    uintptr_t (*thread_state)(void);
    uintptr_t (*first_interpreter)(void), (*next_interpreter)(uintptr_t), (*first_state)(uintptr_t);
    int (*is_finalizing)(void);
} python HIDDEN;

/* What its allocator of small objects maps at a time. Without the GIL it has none. */
static inline size_t python_arena_bytes(void)
{
    return python.layout.header_growth ? 0 : python.layout.minor < 10 ? 256 << 10 : 1 << 20;
}

enum python_verdict { PYTHON_NOT_HERE, PYTHON_ADOPTED, PYTHON_UNKNOWN_VERSION };

/* Makes a loaded module the interpreter, if it is one and there is none yet. Calls nothing in it.
 */
enum python_verdict python_examine(const struct link_map *object, bool can_be_unloaded);

/* Whether a module is an interpreter that takes its objects from its own copy of mimalloc.
 * `allocator` is the value of PYTHONMALLOC, or NULL. */
bool python_has_own_heap(const struct link_map *object, const char *allocator);

/* Call when code has been unloaded, which may have been the interpreter. */
void python_check_presence(void);
