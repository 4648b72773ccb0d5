/* The kinds of finding, by the names that users type and scripts read. */
#pragma once

#include <stddef.h>

enum finding_kind {
    FINDING_DEADLOCK,
    FINDING_GROWTH,
    FINDING_PEAK,
    FINDING_CONTENTION,
    FINDING_FD_LEAK,
    FINDING_SMALL_IO,
    FINDING_REOPEN,
    FINDING_UNSEEN,
    FINDING_KINDS,
};

#define FINDING_KIND_NAMES "deadlock, growth, peak, contention, fd-leak, small-io, reopen, unseen"

extern const struct finding_spec {
    const char *name, *label;
    const char *unit; /* of a finding's amount */
    const char *advice;
} finding_specs[FINDING_KINDS];

/* Ignores case. Returns FINDING_KINDS for an unknown name. */
enum finding_kind finding_kind_named(const char *name, size_t length);
