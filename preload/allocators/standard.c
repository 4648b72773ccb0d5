#include "preload/allocators/standard.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "preload/base/real.h"
#include "preload/blocks/bounds.h"

/* clang-format off */
#define EACH_FUNCTION(X) \
    X(malloc) X(free) X(calloc) X(realloc) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc) \
    X(posix_memalign)
/* clang-format on */

#define DECLARE(name) static __typeof__(name) *its_##name;
EACH_FUNCTION(DECLARE)
static bool is_bounded;

static void *bounded_malloc(size_t bytes)
{
    return bounds_add(its_malloc(bytes), bytes);
}

static NOINLINE void free_slowly(void *block)
{
    bounds_remove(block);
    its_free(block);
}

static void bounded_free(void *block)
{
    if (LIKELY(bounds_remove_quickly(block)))
        its_free(block);
    else
        free_slowly(block);
}

static void *bounded_calloc(size_t count, size_t size)
{
    return bounds_add(its_calloc(count, size), count * size);
}

static void *bounded_realloc(void *old, size_t bytes)
{
    struct bounds_resize resize;
    bounds_begin_resize(&resize, old, bytes);
    void *block = its_realloc(old, bytes);
    bounds_end_resize(&resize, !block && bytes, block, bytes);
    return block;
}

static void *bounded_aligned_alloc(size_t alignment, size_t bytes)
{
    return bounds_add(its_aligned_alloc(alignment, bytes), bytes);
}

static void *bounded_memalign(size_t alignment, size_t bytes)
{
    return bounds_add(its_memalign(alignment, bytes), bytes);
}

static void *bounded_valloc(size_t bytes)
{
    return bounds_add(its_valloc(bytes), bytes);
}

static void *bounded_pvalloc(size_t bytes)
{
    return bounds_add(its_pvalloc(bytes), (bytes + sys_page_bytes() - 1) & -sys_page_bytes());
}

static int bounded_posix_memalign(void **block, size_t alignment, size_t bytes)
{
    int error = its_posix_memalign(block, alignment, bytes);
    if (!error)
        bounds_add(*block, bytes);
    return error;
}

static bool is_overridden(const struct link_map *module, const char *name)
{
    const struct link_map *owner = NULL;
    return real_symbol_number(module, name) && real_find_first(name, &owner) && owner != module;
}

bool standard_come_from(const struct link_map *module)
{
    int overridden = 0;
#define COUNT(name) overridden += is_overridden(module, #name);
    EACH_FUNCTION(COUNT)
    return !overridden;
}

void standard_redirect(struct redirection *redirection, bool keeps_bounds)
{
    const struct link_map *own = real_own_object();
    is_bounded = keeps_bounds;
#define REDIRECT(name) \
    its_##name = redirect_function(redirection, #name, real_find_in(own, #name, NULL));
    EACH_FUNCTION(REDIRECT)
}

void *standard_function(const char *name)
{
#define FIND(function)                                  \
    if (its_##function && strcmp(name, #function) == 0) \
        return is_bounded ? bounded_##function : its_##function;
    EACH_FUNCTION(FIND)
    return NULL;
}
