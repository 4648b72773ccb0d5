/* Lists the blocks of glibc's malloc by their boundary tags, tracked or not. It needs no offset
 * into an arena, and leaves what it cannot parse to be a root. */
#pragma once

#include "export/scan/allocators/allocator.h"

extern const struct allocator glibc_malloc;
