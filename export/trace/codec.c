#include "export/trace/codec.h"

#include <assert.h>

#include "export/trace/totals.pb-c.h"
#include "symbolize/base/memory.h"

/* A row's messages take no more than this, in memory or packed: a number packs into 12 bytes. */
enum { MESSAGE_BYTES = 4 * MAX_ROW_BYTES };

static const ProtobufCFieldDescriptor *find(const ProtobufCMessageDescriptor *message,
                                            const char *name, size_t length)
{
    for (unsigned i = 0; i < message->n_fields; i++)
        if (!strncmp(message->fields[i].name, name, length) && !message->fields[i].name[length])
            return &message->fields[i];
    fprintf(stderr, "libtrace: the message %s lacks %s\n", message->name, name);
    abort();
}

uint32_t codec_table_number(const char *table)
{
    return find(&totals__tables__descriptor, table, strlen(table))->id;
}

void codec_init(struct codec *codec, const char *table, const struct field *fields)
{
    codec->table = find(&totals__tables__descriptor, table, strlen(table));
    codec->fields = fields;
    const ProtobufCMessageDescriptor *row = codec->table->descriptor;
    codec->part = protobuf_c_message_descriptor_get_field_by_name(row, "capture");
    for (size_t i = 0; fields[i].name; i++) {
        assert(i < MAX_FIELDS && fields[i].offset + fields[i].bytes <= MAX_ROW_BYTES);
        const char *dot = strchr(fields[i].name, '.'), *name = dot ? dot + 1 : fields[i].name;
        struct wire_place *place = &codec->places[i];
        place->outer = dot ? find(row, fields[i].name, dot - fields[i].name) : NULL;
        place->field = find(dot ? place->outer->descriptor : row, name, strlen(name));
    }
}

#define MEMBER(type, message, offset) (*(type *)((char *)(message) + (offset)))

/* Of its member in a message's struct. A signed field is as wide as the model's. */
static size_t member_bytes(const ProtobufCFieldDescriptor *field)
{
    bool is_long = field->type == PROTOBUF_C_TYPE_UINT64 || field->type == PROTOBUF_C_TYPE_SINT64;
    return is_long ? sizeof(uint64_t) : sizeof(uint32_t);
}

static void *new_message(const ProtobufCMessageDescriptor *descriptor, char **room)
{
    protobuf_c_message_init(descriptor, *room);
    *room += descriptor->sizeof_message;
    return *room - descriptor->sizeof_message;
}

void codec_pack(const struct codec *codec, const void *row, uint32_t part, wire_buffer *out)
{
    _Alignas(max_align_t) char storage[MESSAGE_BYTES];
    char *room = storage;
    void *whole = new_message(codec->table->descriptor, &room);
    if (codec->part)
        MEMBER(uint32_t, whole, codec->part->offset) = part;
    for (size_t i = 0; codec->fields[i].name; i++) {
        const ProtobufCFieldDescriptor *outer = codec->places[i].outer,
                                       *wire = codec->places[i].field;
        if (outer && !MEMBER(void *, whole, outer->offset))
            MEMBER(void *, whole, outer->offset) = new_message(outer->descriptor, &room);
        char *message = outer ? MEMBER(void *, whole, outer->offset) : whole;
        const void *value = (const char *)row + codec->fields[i].offset;
        if (wire->label != PROTOBUF_C_LABEL_REPEATED) {
            integer_store(message + wire->offset, member_bytes(wire),
                          integer_load(value, codec->fields[i].bytes));
            continue;
        }
        size_t count = codec->fields[i].bytes / sizeof(uint64_t);
        while (count && !((const uint64_t *)value)[count - 1])
            count--;
        MEMBER(size_t, message, wire->quantifier_offset) = count;
        MEMBER(const uint64_t *, message, wire->offset) = value;
    }
    wire_put_small_message(out, codec->table->id, whole, MESSAGE_BYTES);
}

static enum row_verdict unpack_field(const struct field *field,
                                     const ProtobufCFieldDescriptor *wire, const char *message,
                                     const struct model *model, char *row)
{
    if (wire->label == PROTOBUF_C_LABEL_REPEATED) {
        size_t bytes = MEMBER(size_t, message, wire->quantifier_offset) * sizeof(uint64_t);
        if (bytes)
            memcpy(row + field->offset, MEMBER(uint64_t *, message, wire->offset),
                   bytes < field->bytes ? bytes : field->bytes);
        return ROW_VALID;
    }
    const size_t ids[CONTENTS] = {[IS_STRING] = model->strings.count,
                                  [IS_MODULE] = model->modules.count,
                                  [IS_STACK] = model->stacks.count,
                                  [IS_PROCESS] = model->processes.count,
                                  [IS_THREAD] = model->threads.count};
    uint64_t value = integer_load(message + wire->offset, member_bytes(wire));
    if ((ids[field->content] && value >= ids[field->content]) || (field->needed && !value))
        return ROW_DAMAGED;
    if (field->last && value > field->last && (value = field->otherwise) == SKIP_ROW)
        return ROW_SKIPPED;
    integer_store(row + field->offset, field->bytes, value);
    return ROW_VALID;
}

enum row_verdict codec_unpack(const struct codec *codec, struct wire_span bytes,
                              const struct model *model, void *row, uint32_t *part)
{
    void *whole = protobuf_c_message_unpack(codec->table->descriptor, NULL, bytes.size, bytes.data);
    if (!whole)
        return ROW_DAMAGED;
    *part = codec->part ? MEMBER(uint32_t, whole, codec->part->offset) : 0;
    enum row_verdict verdict = *part < model_parts(model) ? ROW_VALID : ROW_DAMAGED;
    for (size_t i = 0; codec->fields[i].name && verdict == ROW_VALID; i++) {
        const struct wire_place *place = &codec->places[i];
        const char *message = place->outer ? MEMBER(void *, whole, place->outer->offset) : whole;
        if (message)
            verdict = unpack_field(&codec->fields[i], place->field, message, model, row);
    }
    protobuf_c_message_free_unpacked(whole, NULL);
    return verdict;
}
