/* Page faults have no stacks. But the first touch of each fresh page is one, so their number can
 * point to the function that asked for that memory. */
#pragma once

#include "export/report/sites.h"

/* The site whose memory explains most of the faults of the busy processes, if these in turn can
 * explain the kernel's time. Else one without a frame. */
struct site page_faults_site(const struct program *program, const struct worker *processes,
                             uint64_t faults, uint64_t kernel_ns);
