/* Reads a trace, and hands whatever model results to the report and to every writer.
 *
 * An input that starts with a trace's first byte is the file itself. Checksums would stop the
 * fuzzer there, so any other input is a list of (kind, length, bytes): rows and events, which are
 * appended to the tables of a valid trace. */
#include <unistd.h>

#include "export/formats/formats.h"
#include "export/report/json_report.h"
#include "export/trace/merge.h"
#include "tests/model/sample_model.h"
#include "tests/model/trace_file.h"

enum {
    FIRST_BYTE_OF_A_TRACE = 0x0a,
    KINDS = 26,
    LAST_TABLE_KIND = 17,
    WRITERS = 4,
    MERGE_EVERY = 11
};

static void append_input(struct sink *sink, const void *context)
{
    struct wire_span rest = *(const struct wire_span *)context;
    while (rest.size >= 2) {
        uint8_t kind = rest.data[0];
        size_t size = rest.data[1] < rest.size - 2 ? rest.data[1] : rest.size - 2;
        if (kind % KINDS <= LAST_TABLE_KIND)
            wire_put_bytes(sink_buffer(sink, CHUNK_TABLES), kind % KINDS, rest.data + 2, size);
        else
            trace_append_event(sink, kind, rest.data + 2, size);
        rest.data += 2 + size;
        rest.size -= 2 + size;
    }
}

/* An input goes to one writer, which keeps the runs short. */
static void export_model(const struct model *model, size_t choice, FILE *out)
{
    const struct measure *profiles[32];
    size_t count = 0;
    MEASURES_EACH (measure, profile)
        profiles[count++] = measure;
    const struct measure *profile = count ? profiles[choice / WRITERS % count] : measures;
    if (choice % WRITERS == 0)
        formats_write_chrome(model, out);
    else if (choice % WRITERS == 1)
        formats_write_memory(model, out);
    else if (choice % WRITERS == 2)
        formats_write_pprof(model, profile, out);
    else
        formats_write_folded(model, profile, out);
}

static void use_model(const struct model *model, size_t choice)
{
    struct trace report;
    FILE *out = open_memstream(&report.data, &report.size);
    report_write_json(model, out);
    export_model(model, choice, out);
    fclose(out);
    free(report.data);

    /* What was accepted once must be written as a trace that is accepted whole. */
    struct trace again = trace_of(model);
    struct model copy;
    struct error error;
    if (!trace_read(again, PERFETTO_EVERYTHING, &copy, &error) ||
        copy.notes.count != model->notes.count || copy.events.count != model->events.count)
        abort();
    model_free(&copy);
    free(again.data);
}

static void merge_with_itself(struct trace trace)
{
    struct stored_trace file = trace_store(trace);
    struct merge merge;
    struct error error;
    struct trace merged;
    int status;
    FILE *out = open_memstream(&merged.data, &merged.size);
    if (!merge_prepare(&merge, (char *[]){file.path, file.path}, 2, &error) ||
        !merge_write(&merge, out, &status, &error) || status)
        abort();
    fclose(out);
    struct model copy;
    if (!trace_read(merged, PERFETTO_EVERYTHING, &copy, &error) ||
        copy.notes.count != merge.model.notes.count)
        abort();
    model_free(&copy);
    merge_free(&merge);
    free(merged.data);
    close(file.fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct model sample;
    if (!sample.strings.count) {
        model_init(&sample);
        sample_model_build(&sample);
        sample_model_annotate(&sample);
    }
    bool raw = size && data[0] == FIRST_BYTE_OF_A_TRACE;
    struct trace trace = raw ? (struct trace){(char *)data, size}
                             : trace_forge(&sample, append_input, &(struct wire_span){data, size});
    struct model model;
    struct error error;
    if (trace_read(trace, PERFETTO_EVERYTHING, &model, &error))
        use_model(&model, size);
    if (model.processes.count > 1 && size % MERGE_EVERY == 0)
        merge_with_itself(trace);
    model_free(&model);
    if (!raw)
        free(trace.data);
    return 0;
}
