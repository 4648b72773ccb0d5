/* A packet sequence, and the names and stacks that have been interned on it. */
#pragma once

#include "export/trace/writer.h"

/* Fields of InternedData. */
enum interned {
    INTERNED_CATEGORY = 1,
    INTERNED_EVENT_NAME = 2,
    INTERNED_ARG_NAME = 3,
    INTERNED_FUNCTION = 5,
    INTERNED_FRAME = 6,
    INTERNED_CALLSTACK = 7,
    INTERNED_BUILD_ID = 16,
    INTERNED_MAPPING_PATH = 17,
    INTERNED_SOURCE_PATH = 18,
    INTERNED_MAPPING = 19,
    INTERNED_ARG_VALUE = 29,
    INTERNED_LIMIT,
};

struct sequence {
    struct writer *writer;
    uint32_t id;
    wire_buffer pending;            /* fields of an InternedData that is not yet written */
    VEC(bool) seen[INTERNED_LIMIT]; /* by iid */
    VEC(frame_id) reversed;
};

/* Starts the sequence. `defaults` may be NULL. */
void sequence_open(struct sequence *sequence, struct writer *writer, uint32_t id,
                   Pf__TracePacketDefaults *defaults);
void sequence_free(struct sequence *sequence);

static inline bool sequence_has(const struct sequence *sequence, enum interned kind, uint64_t iid)
{
    return iid < sequence->seen[kind].count && sequence->seen[kind].items[iid];
}

/* These do nothing the second time. Packets may use the iids after sequence_flush. */
void sequence_intern_text(struct sequence *sequence, enum interned kind, uint64_t iid,
                          const char *text);
void sequence_intern_string(struct sequence *sequence, enum interned kind, string_id string);
void sequence_intern_stack(struct sequence *sequence, stack_id stack);
void sequence_flush(struct sequence *sequence);

/* A module as Perfetto knows it. Symbols find their mapping by exactly these. */
struct mapping_name {
    char *path; /* starts with one slash; the caller frees it */
    uint8_t build_id[64];
    size_t build_id_bytes;
};

struct mapping_name mapping_name_of(const struct model *model, module_id module);
