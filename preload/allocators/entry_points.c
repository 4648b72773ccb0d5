#include "preload/allocators/entry_points.h"

#include <stdlib.h>
#include <string.h>

#include "preload/allocators/entry_list.h"
#include "preload/base/real.h"
#include "preload/blocks/bounds.h"
#include "preload/memory/heap.h"

/* All these functions take at most six integers or pointers, which the calling conventions that we
 * support pass in registers. So one type serves for all of them. */
#define PARAMETERS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
#define ARGUMENTS a, b, c, d, e, f
typedef void *entry_point(PARAMETERS);

static bool is_bounded;
static size_t (*usable_size)(void *block);
static struct call_type malloc_type = {"malloc", CATEGORY_HEAP, ACTION_OTHER, 0, 0},
                        new_type = {"operator new", CATEGORY_HEAP, ACTION_OTHER, 0, 0};

static size_t product(size_t count, size_t size)
{
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

static size_t whole_pages(size_t bytes)
{
    return (bytes + sys_page_bytes() - 1) & -sys_page_bytes();
}

/* ---- The shapes ---- */

static NOINLINE void *track(void *block, size_t bytes, struct call_type *type)
{
    heap_allocated(type, block, bytes, QUICK_CALLER);
    return block;
}

static NOINLINE void *allocated(void *block, size_t bytes, struct call_type *type)
{
    if (!block)
        return NULL;
    if (is_bounded)
        (uintptr_t) block % BOUNDS_WORD_BYTES ? bounds_add_slowly(block, bytes)
                                              : bounds_add(block, bytes);
    return heap_count_small(bytes) ? block : track(block, bytes, type);
}

static ALWAYS_INLINE void note_free(void *block, const struct unwind_origin *origin)
{
    if (blocks_may_have(block))
        heap_freeing(block, origin);
    bounds_remove(block);
}

/* No free takes more than three arguments. */
static NOINLINE void *free_slowly(uintptr_t a, uintptr_t b, uintptr_t c, entry_point *real)
{
    note_free((void *)a, QUICK_CALLER);
    return real(a, b, c, 0, 0, 0);
}

static NOINLINE void *free_with(uintptr_t a, uintptr_t b, uintptr_t c, entry_point *real)
{
    if (UNLIKELY(blocks_may_have((void *)a) || (is_bounded && !bounds_remove_quickly((void *)a))))
        return free_slowly(a, b, c, real);
    return ((void *(*)(uintptr_t, uintptr_t, uintptr_t))(void *)real)(a, b, c);
}

struct resize {
    void *old;
    struct block tracked;
    struct bounds_resize bounds;
};

static NOINLINE void resize_begin(struct resize *resize, uintptr_t old, size_t bytes)
{
    resize->old = (void *)old;
    resize->tracked = heap_before_resize(resize->old);
    bounds_begin_resize(&resize->bounds, resize->old, bytes);
}

/* As for realloc, no block and no bytes mean that the old one has been freed. */
static NOINLINE void *resize_end(struct resize *resize, void *block, size_t bytes)
{
    if (is_bounded)
        bounds_end_resize(&resize->bounds, !block && bytes, block, bytes);
    if (resize->tracked.row || (block && !heap_count_small(bytes)))
        heap_resized(CALL_TYPE("realloc", HEAP, OTHER), resize->old, resize->tracked, block, bytes,
                     QUICK_CALLER);
    return block;
}

#define DEFINE(name, ...)                 \
    static BULKY entry_point *its_##name; \
    static void *hook_##name(PARAMETERS)  \
    {                                     \
        __VA_ARGS__;                      \
    }
#define ALLOCATES(name, bytes) \
    DEFINE(name, return allocated(its_##name(ARGUMENTS), bytes, &malloc_type))
#define NEW(name, bytes) DEFINE(name, return allocated(its_##name(ARGUMENTS), bytes, &new_type))
#define COPIES(name)                                 \
    DEFINE(name, char *text = its_##name(ARGUMENTS); \
           return allocated(text, text ? strlen(text) + 1 : 0, &malloc_type))
#define STORES(name, bytes)                                                           \
    DEFINE(name, void *error = its_##name(ARGUMENTS);                                 \
           allocated((int)(intptr_t)error ? NULL : *(void **)a, bytes, &malloc_type); \
           return error)
#define RESIZES(name, old, bytes) MOVES(name, old, bytes, bytes)
#define REPLACES(name, old, bytes) MOVES(name, old, bytes, block ? (bytes) : 0)
#define MOVES(name, old, asked, got)                                      \
    DEFINE(name, struct resize resize; resize_begin(&resize, old, asked); \
           void *block = its_##name(ARGUMENTS); return resize_end(&resize, block, got))
#define FREES(name) DEFINE(name, (void)d, (void)e, (void)f; return free_with(a, b, c, its_##name))
#define MEASURES(name, block)                         \
    DEFINE(name, void *bytes = its_##name(ARGUMENTS); \
           bounds_set_size((void *)(block), (size_t)bytes); return bytes)
#define PREDICTS(name) \
    DEFINE(name, bounds_use_whole_blocks(usable_size); return its_##name(ARGUMENTS))
#define SPECIAL(name) static entry_point *its_##name;

EACH_ENTRY_POINT

/* ---- jemalloc's special ones ---- */

/* It resizes in place, and returns the size that the block then has. */
static void *hook_xallocx(PARAMETERS)
{
    struct resize resize;
    resize_begin(&resize, a, b);
    void *bytes = its_xallocx(ARGUMENTS);
    resize_end(&resize, resize.old, (size_t)bytes);
    return bytes;
}

/* These controls take or free blocks without saying which. */
static void note_control(const char *name)
{
    const char *last = name ? strrchr(name, '.') : NULL;
    if (last && (strcmp(name, "experimental.batch_alloc") == 0 ||
                 (strncmp(name, "arena.", strlen("arena.")) == 0 &&
                  (strcmp(last, ".reset") == 0 || strcmp(last, ".destroy") == 0))))
        bounds_give_up();
}

static void *hook_mallctl(PARAMETERS)
{
    note_control((const char *)a);
    return its_mallctl(ARGUMENTS);
}

static void *hook_mallctlnametomib(PARAMETERS)
{
    note_control((const char *)a);
    return its_mallctlnametomib(ARGUMENTS);
}

/* ---- mimalloc's special ones ---- */

/* Its own takes a block from libc's realpath, and frees that where we cannot see it. */
static char *hook_mi_realpath(const char *path, char *resolved)
{
    return REAL(realpath)(path, resolved);
}

typedef bool block_visitor(const void *heap, const void *area, char *start, size_t bytes,
                           void *origin);
static bool (*visit_blocks)(uintptr_t heap, bool visits_all, block_visitor *visitor, void *origin);

/* An aligned block starts at the first fitting address in what the visitor is shown. */
static bool forget_block(const void *heap, const void *area, char *start, size_t bytes,
                         void *origin)
{
    (void)heap, (void)area;
    for (uintptr_t at = (uintptr_t)start; at - (uintptr_t)start < bytes && at; at += at & -at)
        note_free((void *)at, origin);
    if (start && is_bounded)
        bounds_remove_all(start, bytes);
    return true;
}

static void *hook_mi_heap_destroy(PARAMETERS)
{
    if (a && visit_blocks)
        visit_blocks(a, true, forget_block, QUICK_CALLER);
    return its_mi_heap_destroy(ARGUMENTS);
}

/* Its hook would be too late for the blocks that come before the first call. */
void entry_points_note_import(const char *name)
{
#define IS_NAMED(function) || strcmp(name, #function) == 0
    if (false EACH_PREDICTOR(IS_NAMED))
        bounds_use_whole_blocks(usable_size);
}

/* A table would need relocations, which every process would pay for. */
void entry_points_redirect(struct redirection *redirection, bool keeps_bounds)
{
    is_bounded = keeps_bounds;
    usable_size = real_find_in(redirection->object.link_map, "malloc_usable_size", NULL);
    visit_blocks = real_find_in(redirection->object.link_map, "mi_heap_visit_blocks", NULL);
#undef DEFINE
#undef SPECIAL
#define DEFINE(name, ...) SPECIAL(name)
#define SPECIAL(name) its_##name = redirect_function(redirection, #name, (void *)hook_##name);
    EACH_ENTRY_POINT
}
