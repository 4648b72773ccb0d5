/* Finds the loaded module that holds an address. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct unwind_object {
    /* Its mapping, which may have holes. For a program whose segments lie apart, glibc gives only
     * the segment that holds the address. The loader's may end with that segment. */
    uintptr_t start, end;
    struct link_map *link_map;
    const void *eh_frame_hdr; /* NULL if it has none */
};

/* Returns false if no module holds `address`. Lock-free and async-signal-safe from glibc 2.35 on;
 * before that it takes the loader's lock, unless the module is a lasting one. */
bool unwind_find_object(uintptr_t address, struct unwind_object *object);

bool unwind_needs_loaders_lock(void);

/* Call once, before any walk: the first `count` modules are never unloaded. */
void unwind_remember_lasting_objects(unsigned count);

/* What unwind_find_object() falls back on. */
bool unwind_search_objects(uintptr_t address, struct unwind_object *object);

struct unwind_range {
    uintptr_t start, end; /* both 0 for none */
};

/* Its program headers. There are none if they were not loaded. */
const ElfW(Phdr) * unwind_object_segments(const struct unwind_object *object, size_t *count);

static inline struct unwind_range unwind_object_range(const struct unwind_object *object,
                                                      const ElfW(Phdr) * segment)
{
    uintptr_t start = object->link_map->l_addr + segment->p_vaddr;
    return (struct unwind_range){start, start + segment->p_memsz};
}

/* The loaded segment that holds `address`, if it has all these PF_ flags. */
struct unwind_range unwind_object_segment_at(const struct unwind_object *object, uintptr_t address,
                                             unsigned flags);

/* The same, for code that can be read. */
static inline struct unwind_range unwind_object_code_at(const struct unwind_object *object,
                                                        uintptr_t address)
{
    return unwind_object_segment_at(object, address, PF_R | PF_X);
}

bool unwind_object_is_loader(const struct unwind_object *object);

/* Whether Go's linker has put its note in it. */
bool unwind_object_is_go(const struct unwind_object *object);
