/* The % escapes in the output's name. */
#pragma once

#include "preload/format/text.h"

#define DEFAULT_OUTPUT "libtrace-%e-%p.pftrace"

struct output_facts {
    const char *program, *host;
    int64_t pid, rank, unix_seconds;
    char *const *environment;
};

bool output_pattern_valid(const char *pattern);

/* Appends a pattern that has this program's name for each %e, and keeps its other escapes. */
void output_pattern_fix_program(const char *pattern, const char *program, struct text *out);

/* Appends the expanded pattern. The time is UTC, as YYYYMMDD-HHMMSS; no rank gives 0. */
void output_pattern_expand(const char *pattern, const struct output_facts *facts, struct text *out);
