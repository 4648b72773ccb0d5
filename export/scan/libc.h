/* Where libc keeps its variables in another process. */
#pragma once

#include "export/scan/memory.h"
#include "preload/format/private_tables.h"

/* Empty if that is unknown. */
struct range libc_variables(const struct memory *memory, const struct scan_guide *guide);
