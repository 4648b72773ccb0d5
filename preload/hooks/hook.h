/* The shape of most hooks: something before the real call, and something after it. */
#pragma once

#include "preload/base/real.h"

/* `before` may declare variables, and `after` sees `result`. */
#define WRAP_REAL(type, name, real, parameters, arguments, before, after) \
    HOOK type name parameters                                             \
    {                                                                     \
        before;                                                           \
        type result = real arguments;                                     \
        after;                                                            \
        return result;                                                    \
    }

#define WRAP(type, name, ...) WRAP_REAL(type, name, REAL(name), __VA_ARGS__)

/* Exports `function` as one version of a name that libc has in two. */
#define EXPORT_VERSION(function, versioned_name) \
    __asm__(".symver " #function ", " versioned_name ", remove")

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
