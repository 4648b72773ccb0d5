/* Reads the interpreter's memory, where a pointer may be stale or not yet written. */
#pragma once

#include "preload/python/interpreter.h"

enum { PROBE_PAGES = 64 };

/* The pages that the kernel has found readable. They are good for one walk. */
struct probe {
    uintptr_t pages[PROBE_PAGES];
};

bool probe_pages(struct probe *probe, uintptr_t address, size_t bytes);

/* Whether an object's first bytes can be read. Without a probe, any pointer but NULL is trusted. */
static ALWAYS_INLINE bool probe_allows(struct probe *probe, uintptr_t address, size_t bytes)
{
    return probe ? probe_pages(probe, address, bytes) : address != 0;
}

#define PEEK(type, object, offset)                                      \
    ({                                                                  \
        typedef type __attribute__((aligned(1), may_alias)) unaligned_; \
        (type)(*(const unaligned_ *)((object) + (offset)));             \
    })

/* Whether it is of this type, and the first `bytes` of it can be read. */
static ALWAYS_INLINE bool probe_finds(struct probe *probe, const struct python_layout *layout,
                                      uintptr_t object, uintptr_t type, size_t bytes)
{
    return probe_allows(probe, object, bytes) &&
           PEEK(uintptr_t, object, OBJECT_TYPE(layout)) == type;
}
