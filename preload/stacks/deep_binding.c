#include "preload/stacks/deep_binding.h"

#include <string.h>

#include "preload/base/real.h"
#include "preload/process/tracer.h"
#include "preload/stacks/references.h"

static bool is_bound_to(const struct reference *reference, void *function)
{
    return reference->bound == function && !reference->is_call && !reference->is_variable;
}

static bool is_deep(const struct link_map *map)
{
    const struct link_map *libc = real_glibc();
    void *past_us = libc ? real_find_in(libc, "__cxa_finalize", NULL) : NULL;
    return past_us && references_count(map, is_bound_to, past_us) &&
           !real_is_hidden("__cxa_finalize");
}

/* Before glibc 2.34, libpthread repeats some of libc's functions. Returns its copy, or NULL. */
static void *copy_in_libpthread(const char *name, const char *version)
{
    const struct link_map *map = real_first_object(), *libc = real_glibc();
    while (map && !strstr(map->l_name, "libpthread.so.0"))
        map = map->l_next;
    return map && libc && real_find_in(libc, name, version) ? real_find_in(map, name, version)
                                                            : NULL;
}

/* With one definition besides ours, the order of the loader's search cannot matter. */
static void *only_definition(const char *name, const char *version)
{
    void *only = NULL, *copy = copy_in_libpthread(name, version);
    for (const struct link_map *map = real_first_object(); map; map = map->l_next) {
        void *found = map->l_ld == _DYNAMIC ? NULL : real_find_in(map, name, version);
        /* Before glibc 2.32 the loader exports a malloc for its own start. libc's always wins. */
        if (!found || found == copy || (uintptr_t)found - image.loader_start < image.loader_bytes)
            continue;
        if (only)
            return NULL;
        only = found;
    }
    return only;
}

/* C++'s new and delete reach malloc and free, and the rest are ours for other reasons. */
static bool needs_no_hook(const char *name)
{
    return strncmp(name, "_Z", 2) == 0 || strcmp(name, "__cxa_finalize") == 0 ||
           strcmp(name, "__asan_default_options") == 0;
}

struct mending {
    const struct unwind_object *object;
    bool may_change;
};

static bool stays_unseen(const struct reference *reference, void *context)
{
    const struct mending *mending = context;
    const char *version = reference_version(reference);
    void *hook = real_find_in(real_own_object(), reference->name, version);
    if (!hook || reference->bound == hook || needs_no_hook(reference->name))
        return false;
    void *function = mending->may_change ? only_definition(reference->name, version) : NULL;
    bool is_lazy = reference->is_call && reference->is_undefined &&
                   (uintptr_t)reference->bound >= mending->object->start &&
                   (uintptr_t)reference->bound < mending->object->end;
    bool is_same =
        reference->bound == function ||
        (reference->bound && reference->bound == copy_in_libpthread(reference->name, version));
    return !(function && (is_same || is_lazy) &&
             references_store(mending->object, reference->offset, hook));
}

bool deep_binding_mend(const struct unwind_object *object)
{
    if (!is_deep(object->link_map))
        return true;
    /* Beside another allocator, some of our hooks would hand it this module's blocks. */
    struct mending mending = {object, only_definition("malloc", NULL)};
    return !references_count(object->link_map, stays_unseen, &mending);
}

static bool leads_past_hook(const struct reference *reference, void *unused)
{
    (void)unused;
    const char *name = reference->name;
    return !reference->is_variable && real_find_in(real_own_object(), name, NULL) &&
           !needs_no_hook(name) && reference->bound == real_find_in(real_glibc(), name, NULL) &&
           !real_is_hidden(name);
}

bool deep_binding_was_missed(const struct link_map *map)
{
    return (!real_dynamic_value(map, DT_INIT) || real_is_hidden("__gmon_start__")) &&
           references_count(map, leads_past_hook, NULL);
}
