/* The malloc family. Each fast path ends in a jump, to the real function or to its slow path. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "preload/allocators/other_allocator.h"
#include "preload/hooks/allocator.h"
#include "preload/hooks/hook.h"
#include "preload/memory/heap.h"

#define ALLOCATOR(name) RESOLVED(name, other_allocator_resolve(&known_, #name))
#define HEAP_TYPE(label) CALL_TYPE(label, HEAP, OTHER)

void __lsan_do_leak_check(void) __attribute__((weak));

static void *first_malloc(size_t bytes)
{
    real_malloc = ALLOCATOR(malloc);
    return real_malloc(bytes);
}

static void first_free(void *block)
{
    real_free = ALLOCATOR(free);
    real_free(block);
}

void *(*real_malloc)(size_t) = first_malloc;
void (*real_free)(void *) = first_free;

/* A leak checker behind us forgives the loader's blocks, but only if it sees who asked. */
static bool must_pass_on(void *caller)
{
    return UNLIKELY(&__lsan_do_leak_check) &&
           (uintptr_t)caller - image.loader_start < image.loader_bytes;
}

static NOINLINE void *malloc_slowly(size_t bytes)
{
    if (must_pass_on(__builtin_return_address(0)))
        return real_malloc(bytes);
    void *block = real_malloc(bytes);
    heap_allocated(HEAP_TYPE("malloc"), block, bytes, QUICK_CALLER);
    return block;
}

HOOK void *malloc(size_t bytes)
{
    return heap_count_small(bytes) ? real_malloc(bytes) : malloc_slowly(bytes);
}

static NOINLINE void free_slowly(void *block)
{
    heap_freeing(block, QUICK_CALLER);
    real_free(block);
}

static ALWAYS_INLINE void free_block(void *block)
{
    if (UNLIKELY(blocks_may_have(block)))
        free_slowly(block);
    else
        real_free(block);
}

HOOK void free(void *block)
{
    free_block(block);
}

HOOK void free_sized(void *block, size_t bytes)
{
    (void)bytes;
    free(block);
}

HOOK void free_aligned_sized(void *block, size_t alignment, size_t bytes)
{
    (void)alignment, (void)bytes;
    free(block);
}

static NOINLINE void *calloc_slowly(size_t count, size_t size)
{
    if (must_pass_on(__builtin_return_address(0)))
        return ALLOCATOR(calloc)(count, size);
    void *block = ALLOCATOR(calloc)(count, size);
    heap_allocated(HEAP_TYPE("calloc"), block, count * size, QUICK_CALLER);
    return block;
}

HOOK void *calloc(size_t count, size_t size)
{
    size_t bytes;
    if (!__builtin_mul_overflow(count, size, &bytes) && heap_count_small(bytes))
        return ALLOCATOR(calloc)(count, size);
    return calloc_slowly(count, size);
}

static NOINLINE void *realloc_slowly(void *old, size_t bytes)
{
    struct block taken = heap_before_resize(old);
    void *(*resize)(void *, size_t) = ALLOCATOR(realloc);
    void *block = resize(old, bytes);
    heap_resized(HEAP_TYPE("realloc"), old, taken, block, bytes, QUICK_CALLER);
    return block;
}

HOOK void *realloc(void *old, size_t bytes)
{
    if (bytes && !blocks_may_have(old) && heap_count_small(bytes))
        return ALLOCATOR(realloc)(old, bytes);
    return realloc_slowly(old, bytes);
}

/* Through the symbol, as libc's does: the program may have a realloc of its own. */
HOOK void *reallocarray(void *old, size_t count, size_t size)
{
    size_t bytes;
    if (!__builtin_mul_overflow(count, size, &bytes))
        return realloc(old, bytes);
    errno = ENOMEM;
    return NULL;
}

#define ALLOCATED(name, block)               \
    if ((block) && !heap_count_small(bytes)) \
    heap_allocated(HEAP_TYPE(#name), block, bytes, QUICK_CALLER)
#define ALIGNED(name, parameters, arguments) \
    WRAP_REAL(void *, name, ALLOCATOR(name), parameters, arguments, , ALLOCATED(name, result))

ALIGNED(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))
ALIGNED(memalign, (size_t alignment, size_t bytes), (alignment, bytes))
ALIGNED(valloc, (size_t bytes), (bytes))
ALIGNED(pvalloc, (size_t bytes), (bytes))
WRAP_REAL(int, posix_memalign, ALLOCATOR(posix_memalign),
          (void **block, size_t alignment, size_t bytes), (block, alignment, bytes), ,
          ALLOCATED(posix_memalign, result == 0 ? *block : NULL))
