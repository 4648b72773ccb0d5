/* Numbers as people read them. Each result lasts to the end of the expression that asked for it. */
#pragma once

#include <stdint.h>

/* Traces store these numbers: only append. */
enum unit { UNIT_NONE, UNIT_COUNT, UNIT_BYTES, UNIT_NS };

struct phrase {
    char text[40];
};

struct phrase phrase_count(uint64_t count); /* 12,000 */
struct phrase phrase_bytes(uint64_t bytes); /* 938 KB, in powers of 1024 like the settings */
struct phrase phrase_duration(uint64_t ns); /* 1.2 ms */
struct phrase phrase_share(double percent); /* 42%, or <1% */

static inline struct phrase phrase_in(enum unit unit, uint64_t value)
{
    return (unit == UNIT_BYTES ? phrase_bytes
            : unit == UNIT_NS  ? phrase_duration
                               : phrase_count)(value);
}

#define COUNT(count) (phrase_count(count).text)
#define BYTES(bytes) (phrase_bytes(bytes).text)
#define DURATION(ns) (phrase_duration(ns).text)
#define SHARE(percent) (phrase_share(percent).text)
#define PLURAL(count) ((count) == 1 ? "" : "s")
