/* The heap of jemalloc, tcmalloc or mimalloc, as the library's bounds describe it
 * (preload/format/bounds.h). */
#pragma once

#include "export/scan/allocators/allocator.h"

extern const struct allocator bounded_heap;
