/* The real allocator's two hottest functions. They can be called at any time, with no check. */
#pragma once

#include <stddef.h>

extern void *(*real_malloc)(size_t bytes);
extern void (*real_free)(void *block);
