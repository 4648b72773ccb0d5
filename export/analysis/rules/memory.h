/* What growth and peak share. */
#pragma once

#include "export/analysis/analysis.h"

static inline double growth_severity(double bytes)
{
    enum { SLIGHT_BYTES = 256 * KB, GRAVE_BYTES = 256 * MB };
    return severity_between(bytes, SLIGHT_BYTES, GRAVE_BYTES);
}

static inline double peak_severity(double bytes)
{
    enum { SLIGHT_BYTES = 2 * MB, GRAVE_BYTES = 1024 * MB };
    return severity_between(bytes, SLIGHT_BYTES, GRAVE_BYTES);
}

/* Adds a growth or else a peak in mapped memory. It comes after both of the heap's. */
void find_mapped_memory(struct analysis *analysis, const struct subject *subject);
