/* Files and lines for the heap profile in v47, which ignores those on the frames themselves. */
#include "export/trace/sequence.h"
#include "symbolize/base/memory.h"

enum { LINES_PER_PACKET = 256, TEXT_BYTES_PER_PACKET = 32 * 1024 };

struct located_frame {
    module_id module;
    frame_id frame;
};

static int compare_frames(const void *left, const void *right)
{
    const struct located_frame *a = left, *b = right;
    return a->module != b->module ? COMPARE(a->module, b->module) : COMPARE(a->frame, b->frame);
}

/* Writes as many frames of the first one's module as fit in a packet, and returns how many. */
static size_t write_module_symbols(struct writer *writer, const struct located_frame *frames,
                                   size_t count, uint64_t time_ns)
{
    Pf__Line lines[LINES_PER_PACKET], *line_pointers[LINES_PER_PACKET];
    Pf__AddressSymbols addresses[LINES_PER_PACKET], *address_pointers[LINES_PER_PACKET];
    size_t taken = 0, text_bytes = 0;
    for (; taken < count && taken < LINES_PER_PACKET && text_bytes < TEXT_BYTES_PER_PACKET &&
           frames[taken].module == frames[0].module;
         taken++) {
        const struct model_frame *frame = &writer->model->frames.items[frames[taken].frame];
        Pf__Line *line = line_pointers[taken] = &lines[taken];
        pf__line__init(line);
        line->function_name = writer_text(writer, frame->function);
        line->source_file_name = writer_text(writer, frame->file);
        line->line_number = frame->line;
        text_bytes += strlen(line->function_name) + strlen(line->source_file_name);

        Pf__AddressSymbols *address = address_pointers[taken] = &addresses[taken];
        pf__address_symbols__init(address);
        address->address = writer->frame_pcs[frames[taken].frame];
        address->n_lines = 1; /* v47 nests several upside down */
        address->lines = &line_pointers[taken];
    }

    struct mapping_name name = mapping_name_of(writer->model, frames[0].module);
    Pf__ModuleSymbols symbols = PF__MODULE_SYMBOLS__INIT;
    symbols.path = name.path;
    symbols.has_build_id = true;
    symbols.build_id = (ProtobufCBinaryData){name.build_id_bytes, name.build_id};
    symbols.n_address_symbols = taken;
    symbols.address_symbols = address_pointers;
    Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
    packet.module_symbols = &symbols;
    writer_put_packet(writer, SEQUENCE_MAIN, time_ns, &packet);
    free(name.path);
    return taken;
}

void write_source_lines(struct writer *writer, const struct sequence *sequence, uint64_t time_ns)
{
    const struct model *model = writer->model;
    VEC(struct located_frame) frames = {0};
    for (frame_id id = 1; id < model->frames.count; id++)
        if (model->frames.items[id].file && sequence_has(sequence, INTERNED_FRAME, id))
            VEC_PUSH(&frames, (struct located_frame){model->frames.items[id].module, id});
    VEC_SORT(&frames, compare_frames);
    for (size_t at = 0; at < frames.count;)
        at += write_module_symbols(writer, frames.items + at, frames.count - at, time_ns);
    VEC_FREE(&frames);
}
