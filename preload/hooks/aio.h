/* The kernel's asynchronous I/O, which libaio reaches through syscall(). `real` makes the call. */
#pragma once

#include "unwind/unwind.h"

long aio_submit_call(long (*real)(const long *), const long *arguments);
long aio_events_call(long (*real)(const long *), const long *arguments,
                     const struct unwind_origin *origin);
