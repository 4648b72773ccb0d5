#pragma once

#include "unwind/unwind.h"

/* The futex call, with the arguments of syscall(). `real` makes it. */
long futex_call(long (*real)(const long *arguments), const long *arguments,
                const struct unwind_origin *origin);
