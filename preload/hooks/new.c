/* C++'s operator new and delete.
 *
 * The C++ runtime's own only call malloc and free, so we do that ourselves. Those of an allocator
 * that we follow have hooks of their own. Any other provider is called, and the block is recorded
 * unless the call reached another of our hooks. */

#include "preload/allocators/other_allocator.h"
#include "preload/hooks/allocator.h"
#include "preload/hooks/hook.h"
#include "preload/memory/heap.h"
#include "preload/stacks/operator_binding.h"

static enum { PROVIDER_UNKNOWN, PROVIDER_RUNTIME, PROVIDER_FOLLOWED, PROVIDER_OTHER } provider;
static struct call_type new_type = {"operator new", CATEGORY_HEAP, ACTION_OTHER, 0, 0};

static COLD void find_provider(void)
{
    static const char *const replaceable[] = BASIC_OPERATORS;
    bool plain = !real_is_hidden("malloc"), is_followed = true;
    other_allocator_start();
    for (size_t i = 0; i < sizeof replaceable / sizeof *replaceable; i++) {
        const struct link_map *owner = NULL;
        real_find(replaceable[i], NULL, &owner);
        plain = plain && operator_binding_is_runtime(owner) && !real_is_hidden(replaceable[i]);
        is_followed = is_followed && other_allocator_is(owner);
    }
    provider = plain ? PROVIDER_RUNTIME : is_followed ? PROVIDER_FOLLOWED : PROVIDER_OTHER;
}

static bool runtime_provides(void)
{
    if (UNLIKELY(provider == PROVIDER_UNKNOWN))
        find_provider();
    return provider == PROVIDER_RUNTIME;
}

/* Like REAL, but a provider that came with a plug-in may be unloaded. */
#define PROVIDED(function)                                      \
    ({                                                          \
        static void *_Atomic known_;                            \
        static _Atomic uint32_t generation_;                    \
        uint32_t now_ = LOAD(&tracer.code_generation);          \
        void *function_ = now_ == generation_ ? known_ : NULL;  \
        if (UNLIKELY(!function_)) {                             \
            other_allocator_start();                            \
            function_ = real_resolve(&known_, #function, NULL); \
            generation_ = now_;                                 \
        }                                                       \
        (__typeof__(&(function)))function_;                     \
    })

static void note_unless_nested(void *block, size_t bytes, uint64_t serial,
                               const struct unwind_origin *origin)
{
    if (block && heap_serial(current) == serial && !heap_count_small(bytes))
        heap_allocated(&new_type, block, bytes, origin);
}

#define NEW_THROUGH_PROVIDER(name, arguments)                      \
    ({                                                             \
        thread_ensure();                                           \
        uint64_t serial = heap_serial(current);                    \
        void *provided = PROVIDED(name) arguments;                 \
        note_unless_nested(provided, bytes, serial, QUICK_CALLER); \
        provided;                                                  \
    })

/* When malloc fails, the provider runs the new-handler or throws. */
#define NEW(name, parameters, arguments)                                                           \
    HOOK void *name parameters;                                                                    \
    static NOINLINE void *name##_slowly parameters                                                 \
    {                                                                                              \
        void *block = runtime_provides() ? real_malloc(bytes) : NULL;                              \
        if (!block)                                                                                \
            return NEW_THROUGH_PROVIDER(name, arguments);                                          \
        heap_allocated(&new_type, block, bytes, QUICK_CALLER);                                     \
        return block;                                                                              \
    }                                                                                              \
    HOOK void *name parameters                                                                     \
    {                                                                                              \
        if (UNLIKELY(provider != PROVIDER_RUNTIME))                                                \
            return provider == PROVIDER_FOLLOWED ? REAL(name) arguments : name##_slowly arguments; \
        void *block = heap_count_small(bytes) ? real_malloc(bytes) : NULL;                         \
        return LIKELY(block) ? block : name##_slowly arguments;                                    \
    }

#define ALIGNED_NEW(name, parameters, arguments)      \
    HOOK void *name parameters                        \
    {                                                 \
        return NEW_THROUGH_PROVIDER(name, arguments); \
    }

#define ALIGNED_DELETE(name, parameters, arguments) \
    HOOK void name parameters                       \
    {                                               \
        if (blocks_may_have(block))                 \
            heap_freeing(block, QUICK_CALLER);      \
        PROVIDED(name) arguments;                   \
    }

#define DELETE(name, parameters, arguments)                                  \
    HOOK void name parameters;                                               \
    static NOINLINE void name##_slowly parameters                            \
    {                                                                        \
        if (blocks_may_have(block))                                          \
            heap_freeing(block, QUICK_CALLER);                               \
        if (runtime_provides())                                              \
            real_free(block);                                                \
        else                                                                 \
            PROVIDED(name) arguments;                                        \
    }                                                                        \
    HOOK void name parameters                                                \
    {                                                                        \
        if (LIKELY(provider == PROVIDER_RUNTIME && !blocks_may_have(block))) \
            real_free(block);                                                \
        else if (provider == PROVIDER_FOLLOWED)                              \
            REAL(name) arguments;                                            \
        else                                                                 \
            name##_slowly arguments;                                         \
    }

/* Each line is one form, for single objects and for arrays. */
#define NEWS(define, suffix, ...) \
    define(_Znwm##suffix, __VA_ARGS__) define(_Znam##suffix, __VA_ARGS__)
#define DELETES(define, suffix, ...) \
    define(_ZdlPv##suffix, __VA_ARGS__) define(_ZdaPv##suffix, __VA_ARGS__)

/* clang-format off */
NEWS(NEW, , (size_t bytes), (bytes))
NEWS(NEW, RKSt9nothrow_t, (size_t bytes, void *tag), (bytes, tag))
NEWS(ALIGNED_NEW, St11align_val_t, (size_t bytes, size_t step), (bytes, step))
NEWS(ALIGNED_NEW, St11align_val_tRKSt9nothrow_t, (size_t bytes, size_t step, void *tag),
     (bytes, step, tag))
DELETES(DELETE, , (void *block), (block))
DELETES(DELETE, m, (void *block, size_t bytes), (block, bytes))
DELETES(DELETE, RKSt9nothrow_t, (void *block, void *tag), (block, tag))
DELETES(ALIGNED_DELETE, St11align_val_t, (void *block, size_t step), (block, step))
DELETES(ALIGNED_DELETE, mSt11align_val_t, (void *block, size_t bytes, size_t step),
        (block, bytes, step))
DELETES(ALIGNED_DELETE, St11align_val_tRKSt9nothrow_t, (void *block, size_t step, void *tag),
        (block, step, tag))
/* clang-format on */
