/* A whole trace, from its parts. */
#include "export/trace/perfetto.h"
#include "export/trace/sequence.h"
#include "symbolize/base/memory.h"

enum { ADDRESS_BITS = 48, ID_BASE_BITS = 34 };

/* v47 keeps one file and line for each address, so the inline levels of a call site need addresses
 * of their own. The physical frame keeps the real one; the others count up in the unused bits. */
static uint64_t *assign_frame_pcs(const struct model *model)
{
    uint64_t *pcs = xcalloc(model->frames.count, sizeof *pcs);
    struct map uses = {0};
    for (int inlined = 0; inlined <= 1; inlined++) {
        for (frame_id id = 1; id < model->frames.count; id++) {
            const struct model_frame *frame = &model->frames.items[id];
            if ((frame->inline_depth > 0) != inlined)
                continue;
            uint32_t *earlier =
                map_slot(&uses, hash_mix(hash_mix(0, frame->module), frame->offset));
            pcs[id] = frame->offset ^ (uint64_t)(*earlier)++ << ADDRESS_BITS;
        }
    }
    map_free(&uses);
    return pcs;
}

/* Short, because every event carries it. */
static uint64_t choose_id_base(const struct model *model)
{
    int32_t pid = model->processes.count > 1 ? model->processes.items[1].pid : 0;
    return hash_mix(hash_mix(0, model->run.start_ns), (uint32_t)pid) >> (64 - ID_BASE_BITS);
}

struct perfetto_stream {
    struct writer writer;
    struct sequence sequence;
};

struct perfetto_stream *perfetto_begin(const struct model *model, const struct findings *findings,
                                       FILE *out)
{
    uint32_t version = FORMAT_VERSION_WITHOUT_GROUPS;
    VEC_EACH (process, &model->processes)
        version = process->is_group ? FORMAT_VERSION : version;
    struct perfetto_stream *stream = xmalloc(sizeof *stream);
    struct writer *writer = &stream->writer;
    *writer = (struct writer){
        .model = model,
        .sink = sink_open(out, version),
        .id_base = choose_id_base(model),
        .frame_pcs = assign_frame_pcs(model),
        .tenures = xcalloc(model->processes.count, sizeof *writer->tenures),
    };
    /* What covers the whole run comes first, so that a truncated file loses only timeline. */
    write_totals(writer);
    sequence_open(&stream->sequence, writer, SEQUENCE_MAIN, NULL);
    write_preamble(writer);
    write_tracks(writer);
    write_heap_profiles(writer, &stream->sequence);
    write_overview(writer, findings);
    write_flame_graphs(writer);
    write_samples(writer);
    return stream;
}

void perfetto_append(struct perfetto_stream *stream)
{
    write_timeline(&stream->writer, &stream->sequence);
}

int perfetto_end(struct perfetto_stream *stream)
{
    int status = sink_close(stream->writer.sink);
    sequence_free(&stream->sequence);
    free(stream->writer.frame_pcs);
    free(stream->writer.tenures);
    free(stream);
    return status;
}

int perfetto_write_with(const struct model *model, const struct findings *findings, FILE *out)
{
    struct perfetto_stream *stream = perfetto_begin(model, findings, out);
    perfetto_append(stream);
    return perfetto_end(stream);
}

int perfetto_write(const struct model *model, FILE *out)
{
    struct findings findings;
    findings_build(model, NULL, &findings);
    int status = perfetto_write_with(model, &findings, out);
    findings_free(&findings);
    return status;
}
