#include "export/trace/sequence.h"

#include <ctype.h>

#include "symbolize/base/memory.h"

enum { STATE_CLEARED = 1 }; /* Perfetto's sequence flag */
enum { BATCH_BYTES = 64 * 1024, VARINT_FIELD_BYTES = 11 };

void sequence_open(struct sequence *sequence, struct writer *writer, uint32_t id,
                   Pf__TracePacketDefaults *defaults)
{
    *sequence = (struct sequence){.writer = writer, .id = id};
    Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
    SET(&packet, sequence_flags, STATE_CLEARED);
    packet.trace_packet_defaults = defaults;
    writer_put_packet(writer, id, writer->model->run.start_ns, &packet);
}

void sequence_free(struct sequence *sequence)
{
    for (size_t kind = 0; kind < INTERNED_LIMIT; kind++)
        VEC_FREE(&sequence->seen[kind]);
    VEC_FREE(&sequence->pending);
    VEC_FREE(&sequence->reversed);
}

void sequence_flush(struct sequence *sequence)
{
    if (!sequence->pending.count)
        return;
    Pf__TracePacket head = PF__TRACE_PACKET__INIT;
    SET(&head, trusted_packet_sequence_id, sequence->id);
    wire_buffer packet = {0};
    VEC_RESERVE(&packet, pf__trace_packet__get_packed_size(&head));
    packet.count = pf__trace_packet__pack(&head, packet.items);
    wire_put_bytes(&packet, PACKET_INTERNED_DATA, sequence->pending.items, sequence->pending.count);
    wire_put_bytes(sink_buffer(sequence->writer->sink, CHUNK_PACKETS), TRACE_PACKET, packet.items,
                   packet.count);
    VEC_FREE(&packet);
    sequence->pending.count = 0;
}

/* Marks the iid as interned, and returns whether it is new. */
static bool claim(struct sequence *sequence, enum interned kind, uint64_t iid)
{
    if (sequence_has(sequence, kind, iid))
        return false;
    while (sequence->seen[kind].count <= iid)
        VEC_PUSH(&sequence->seen[kind], false);
    sequence->seen[kind].items[iid] = true;
    return true;
}

static wire_buffer *batch(struct sequence *sequence)
{
    if (sequence->pending.count >= BATCH_BYTES)
        sequence_flush(sequence);
    return &sequence->pending;
}

static void put_bytes(struct sequence *sequence, enum interned kind, uint64_t iid, const void *data,
                      size_t size)
{
    Pf__InternedString item = PF__INTERNED_STRING__INIT;
    item.iid = iid;
    item.str = (ProtobufCBinaryData){size, (uint8_t *)data};
    wire_put_message(batch(sequence), kind, &item.base);
}

void sequence_intern_text(struct sequence *sequence, enum interned kind, uint64_t iid,
                          const char *text)
{
    if (claim(sequence, kind, iid))
        put_bytes(sequence, kind, iid, text, strlen(text));
}

void sequence_intern_string(struct sequence *sequence, enum interned kind, string_id string)
{
    if (!sequence_has(sequence, kind, iid_of(string)))
        sequence_intern_text(sequence, kind, iid_of(string),
                             model_string(sequence->writer->model, string));
}

struct mapping_name mapping_name_of(const struct model *model, module_id module)
{
    const char *path = model_string(model, model->modules.items[module].path);
    path += strspn(path, "/");
    struct mapping_name name = {.path = xasprintf("/%s", *path ? path : "[no module]")};
    const char *hex = model_string(model, model->modules.items[module].build_id);
    for (; name.build_id_bytes < sizeof name.build_id; hex += 2) {
        if (!isxdigit((unsigned char)hex[0]) || !isxdigit((unsigned char)hex[1]))
            break;
        name.build_id[name.build_id_bytes++] = strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    }
    /* v47 cannot attach lines to a mapping without a build id. A zero byte stands for none. */
    if (!name.build_id_bytes)
        name.build_id_bytes = 1;
    return name;
}

/* Module 0 gets a mapping too: v47 loses a stack with a frame that has none. */
static void intern_mapping(struct sequence *sequence, module_id module)
{
    uint64_t iid = iid_of(module);
    if (!claim(sequence, INTERNED_MAPPING, iid))
        return;
    struct mapping_name name = mapping_name_of(sequence->writer->model, module);
    Pf__Mapping mapping = PF__MAPPING__INIT;
    mapping.iid = iid;
    /* Processes load a module at different places. A range of its own only stops Perfetto from
     * merging it with another. */
    mapping.start = iid << 32;
    mapping.end = mapping.start + UINT32_MAX;
    /* Perfetto puts a slash before each path string. */
    sequence_intern_text(sequence, INTERNED_MAPPING_PATH, iid, name.path + 1);
    mapping.n_path_string_ids = 1;
    mapping.path_string_ids = &iid;
    put_bytes(sequence, INTERNED_BUILD_ID, iid, name.build_id, name.build_id_bytes);
    SET(&mapping, build_id, iid);
    wire_put_message(batch(sequence), INTERNED_MAPPING, &mapping.base);
    free(name.path);
}

static void intern_frame(struct sequence *sequence, frame_id id)
{
    if (!claim(sequence, INTERNED_FRAME, id))
        return;
    const struct model_frame *item = &sequence->writer->model->frames.items[id];
    intern_mapping(sequence, item->module);
    sequence_intern_string(sequence, INTERNED_FUNCTION, item->function);
    Pf__Frame frame = PF__FRAME__INIT;
    frame.iid = id;
    frame.function_name_id = iid_of(item->function);
    frame.mapping_id = iid_of(item->module);
    frame.rel_pc = sequence->writer->frame_pcs[id];
    if (item->file) {
        sequence_intern_string(sequence, INTERNED_SOURCE_PATH, item->file);
        SET(&frame, source_path_iid, iid_of(item->file));
        SET(&frame, line_number, item->line);
    }
    wire_put_message(batch(sequence), INTERNED_FRAME, &frame.base);
}

void sequence_intern_stack(struct sequence *sequence, stack_id id)
{
    if (!claim(sequence, INTERNED_CALLSTACK, id))
        return;
    const struct model *model = sequence->writer->model;
    const struct model_stack *stack = &model->stacks.items[id];
    VEC_RESERVE(&sequence->reversed, stack->depth);
    for (uint32_t i = 0; i < stack->depth; i++) {
        frame_id frame = model->stack_frames.items[stack->first + i];
        intern_frame(sequence, frame);
        sequence->reversed.items[stack->depth - 1 - i] = frame;
    }
    Pf__Callstack callstack = PF__CALLSTACK__INIT;
    callstack.iid = id;
    callstack.n_frame_ids = stack->depth;
    callstack.frame_ids = sequence->reversed.items;
    wire_put_small_message(batch(sequence), INTERNED_CALLSTACK, &callstack.base,
                           ((size_t)stack->depth + 1) * VARINT_FIELD_BYTES);
}
