#include "tests/model/trace_file.h"

#include <sys/mman.h>
#include <unistd.h>

enum { PACKET_TRACK_EVENT = 11 };

static void require(bool condition, const char *what)
{
    if (!condition) {
        perror(what);
        abort();
    }
}

struct trace trace_of(const struct model *model)
{
    struct trace trace;
    FILE *out = open_memstream(&trace.data, &trace.size);
    require(out && !perfetto_write(model, out) && !fclose(out), "writing a trace");
    return trace;
}

struct trace trace_forge(const struct model *model, void (*append)(struct sink *, const void *),
                         const void *context)
{
    struct trace trace;
    FILE *out = open_memstream(&trace.data, &trace.size);
    require(out, "open_memstream");
    struct writer writer = {.model = model, .sink = sink_open(out, FORMAT_VERSION)};
    write_totals(&writer);
    append(writer.sink, context);
    require(!sink_close(writer.sink) && !fclose(out), "forging a trace");
    return trace;
}

void trace_append_event(struct sink *sink, uint64_t time_ns, const void *event, size_t size)
{
    Pf__EventPacket head = PF__EVENT_PACKET__INIT;
    SET(&head, timestamp, time_ns);
    SET(&head, trusted_packet_sequence_id, SEQUENCE_MAIN);
    uint8_t bytes[32];
    wire_buffer packet = {0};
    wire_put_raw(&packet, bytes, pf__event_packet__pack(&head, bytes));
    wire_put_bytes(&packet, PACKET_TRACK_EVENT, event, size);
    wire_put_bytes(sink_buffer(sink, CHUNK_PACKETS), TRACE_PACKET, packet.items, packet.count);
    VEC_FREE(&packet);
}

struct stored_trace trace_store(struct trace trace)
{
    struct stored_trace file = {.fd = memfd_create("trace", MFD_CLOEXEC)};
    require(file.fd >= 0 && write(file.fd, trace.data, trace.size) == (ssize_t)trace.size, "memfd");
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

bool trace_read(struct trace trace, enum perfetto_parts parts, struct model *model,
                struct error *error)
{
    struct stored_trace file = trace_store(trace);
    model_init(model);
    bool usable = perfetto_read(file.path, parts, model, error);
    close(file.fd);
    return usable;
}
