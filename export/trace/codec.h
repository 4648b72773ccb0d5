/* Copies rows between the model's structs and the messages of totals.proto, matching by name. */
#pragma once

#include "export/model/model.h"
#include "export/trace/wire.h"

enum { MAX_FIELDS = 96 };

struct codec {
    const ProtobufCFieldDescriptor *table; /* in the message Tables */
    const ProtobufCFieldDescriptor *part;  /* a total's `capture`: see model_part */
    const struct field *fields;
    /* For each field, where it is in a message. `outer` is NULL unless it is in an inner one. */
    struct wire_place {
        const ProtobufCFieldDescriptor *outer, *field;
    } places[MAX_FIELDS];
};

/* These end the command if totals.proto lacks a name, which the tests show at once. */
uint32_t codec_table_number(const char *table);
void codec_init(struct codec *codec, const char *table, const struct field *fields);

/* Appends the row as one field of Tables. */
void codec_pack(const struct codec *codec, const void *row, uint32_t part, wire_buffer *out);

enum row_verdict { ROW_VALID, ROW_SKIPPED, ROW_DAMAGED };

/* Fills in a zeroed row. Its ids, and its part, must be among those that the model has so far. */
enum row_verdict codec_unpack(const struct codec *codec, struct wire_span bytes,
                              const struct model *model, void *row, uint32_t *part);
