/* The shape of most hooks: something before the real call, and something after it. */
#pragma once

#include "preload/base/real.h"

/* Like REAL, which stands for a missing function with one that returns -1, for those that fail in
 * another way. `stand_in` is one of the functions below. */
#define REAL_OR(function, stand_in)                                                            \
    ({                                                                                         \
        static void *_Atomic known_;                                                           \
        void *function_ = LOAD(&known_);                                                       \
        (__typeof__(&(function)))(LIKELY(function_)                                            \
                                      ? function_                                              \
                                      : hook_resolve(&known_, #function, (void *)(stand_in))); \
    })

void *hook_resolve(void *_Atomic *known, const char *name, void *stand_in);
void *hook_null_with_enosys(void);
int hook_return_enosys(void);

/* For a function that returns a pointer, and for one that returns an errno. */
#define REAL_OR_NULL(function) REAL_OR(function, hook_null_with_enosys)
#define REAL_OR_ENOSYS(function) REAL_OR(function, hook_return_enosys)

/* `before` may declare variables, and `after` sees `result`. */
#define WRAP_REAL(type, name, real, parameters, arguments, before, after) \
    HOOK type name parameters                                             \
    {                                                                     \
        before;                                                           \
        type result = real arguments;                                     \
        after;                                                            \
        return result;                                                    \
    }

#define IS_POINTER(type) (__builtin_classify_type((type)0) == __builtin_classify_type((void *)0))
#define WRAP(type, name, ...)                                                                      \
    WRAP_REAL(type, name, __builtin_choose_expr(IS_POINTER(type), REAL_OR_NULL(name), REAL(name)), \
              __VA_ARGS__)

/* Exports `function` as one version of a name. With a single @, only what was linked against that
 * version finds it. The function's own name must start with versioned_, which libtrace.map hides;
 * or else, with @@@, it is the name itself. (.symver's "remove" would need binutils 2.35.) */
#define EXPORT_VERSION(function, versioned_name) __asm__(".symver " #function ", " versioned_name)

/* The optional last argument of open, fcntl and the like. Reading one that is not there is harmless
 * under the calling conventions that we support. */
#define OPTIONAL_ARGUMENT(type, after)     \
    ({                                     \
        va_list list_;                     \
        va_start(list_, after);            \
        type value_ = va_arg(list_, type); \
        va_end(list_);                     \
        value_;                            \
    })

/* The whole hook of a function that wakes those who wait at its argument. */
#define SIGNALLING(name, type)                         \
    HOOK int name(type *object)                        \
    {                                                  \
        if (UNLIKELY(signalling_may_be_heard(object))) \
            signalling_announce(object);               \
        return REAL(name)(object);                     \
    }
