/* Finds the loaded module that holds an address. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct unwind_object {
    /* Its mapping, which may have holes. For a program whose segments lie apart, glibc gives only
     * the segment that holds the address. */
    uintptr_t start, end;
    struct link_map *link_map;
    const void *eh_frame_hdr; /* NULL if it has none */
};

/* Returns false if no module holds `address`. Lock-free and async-signal-safe from glibc 2.35 on;
 * before that it takes the loader's lock. */
bool unwind_find_object(uintptr_t address, struct unwind_object *object);

/* What unwind_find_object() falls back on. */
bool unwind_search_objects(uintptr_t address, struct unwind_object *object);
