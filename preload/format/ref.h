/* How the records of a recording name one another, and the stretch of it that they belong to. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* A record's offset in the file, in units of REF_BYTES. 0 is none. */
typedef uint32_t ref;

enum {
    REF_BYTES = 16,
    LINE_BYTES = 64,
    SEGMENT_BYTES = 16 << 20, /* processes map the file in these steps; no record crosses one */
    REF_OTHER = 1,            /* in place of a name or stack for which there was no room */
};

/* What is being recorded now, and what a row of totals belongs to. */
union scope {
    struct {
        uint16_t generation; /* how often everything has been discarded */
        uint8_t tag;         /* of the latest capture, as its place in the header; 0 for none */
        uint8_t paused;
    };
    uint32_t all;
};
