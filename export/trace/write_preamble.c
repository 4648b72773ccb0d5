/* What describes the trace as a whole: its clocks, its extension and its metadata. */
#include <inttypes.h>

#include "export/trace/writer.h"
#include "symbolize/base/memory.h"

/* Perfetto's BuiltinClock. */
enum { PF_REALTIME = 1, PF_MONOTONIC = 3, PF_MONOTONIC_COARSE = 4, PF_BOOTTIME = 6 };
/* From protobuf's descriptor.proto. */
enum { LABEL_OPTIONAL = 1, TYPE_UINT64 = 4 };
/* The info page is no place for more; the embedded totals have them all. */
enum { NOTES_BYTES = 16 * 1024 };

static void put_packet(struct writer *writer, Pf__TracePacket *packet)
{
    writer_put_packet(writer, SEQUENCE_MAIN, writer->model->run.start_ns, packet);
}

static Pf__Clock clock_reading(uint32_t id, uint64_t time_ns)
{
    Pf__Clock clock = PF__CLOCK__INIT;
    clock.clock_id = id;
    clock.timestamp = time_ns;
    return clock;
}

static void write_clocks(struct writer *writer)
{
    const struct model_run *run = &writer->model->run;
    Pf__Clock boot = clock_reading(PF_BOOTTIME, run->start_ns);
    Pf__Clock real = clock_reading(PF_REALTIME, run->start_ns + run->realtime_offset_ns);
    Pf__Clock monotonic = clock_reading(PF_MONOTONIC, run->start_ns + run->monotonic_offset_ns);
    /* Heap dumps are stamped with this one. */
    Pf__Clock coarse = clock_reading(PF_MONOTONIC_COARSE, monotonic.timestamp);
    Pf__Clock *clocks[] = {&boot, &real, &monotonic, &coarse};

    Pf__ClockSnapshot snapshot = PF__CLOCK_SNAPSHOT__INIT;
    snapshot.n_clocks = ARRAY_SIZE(clocks);
    snapshot.clocks = clocks;
    snapshot.primary_trace_clock = PF_BOOTTIME;
    Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
    packet.clock_snapshot = &snapshot;
    put_packet(writer, &packet);
}

/* To v47, TrackEvent.callstack_iid is an import error unless it is declared as an extension. */
static void declare_callstack_field(struct writer *writer)
{
    Pf__FieldSchema field = PF__FIELD_SCHEMA__INIT;
    field.name = "callstack_iid";
    field.extendee = ".perfetto.protos.TrackEvent";
    field.number = (int32_t)protobuf_c_message_descriptor_get_field_by_name(
                       &pf__track_event__descriptor, field.name)
                       ->id;
    field.label = LABEL_OPTIONAL;
    field.type = TYPE_UINT64;

    Pf__MessageSchema message = PF__MESSAGE_SCHEMA__INIT;
    message.name = "Stacks";
    message.n_extension = 1;
    message.extension = (Pf__FieldSchema *[]){&field};
    Pf__FileSchema file = PF__FILE_SCHEMA__INIT;
    file.name = "libtrace.proto";
    file.package = "libtrace";
    file.n_message_type = 1;
    file.message_type = (Pf__MessageSchema *[]){&message};
    Pf__FileSchemaSet set = PF__FILE_SCHEMA_SET__INIT;
    set.n_file = 1;
    set.file = (Pf__FileSchema *[]){&file};

    Pf__ExtensionDescriptor extension = PF__EXTENSION_DESCRIPTOR__INIT;
    extension.extension_set = &set;
    Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
    packet.extension_descriptor = &extension;
    put_packet(writer, &packet);
}

struct fact {
    char *key, *value;
};

enum { FACTS = 7 };

/* Attributes are for v58's info page. v47 knows only Chrome's metadata, and would rename the keys
 * of a second packet of that. */
static void write_facts(struct writer *writer, const struct fact facts[FACTS])
{
    Pf__Attribute attribute[FACTS], *attribute_pointers[FACTS];
    Pf__ChromeMetadata metadata[FACTS], *metadata_pointers[FACTS];
    for (size_t i = 0; i < FACTS; i++) {
        pf__attribute__init(attribute_pointers[i] = &attribute[i]);
        pf__chrome_metadata__init(metadata_pointers[i] = &metadata[i]);
        attribute[i].key = metadata[i].name = facts[i].key;
        attribute[i].string_value = metadata[i].string_value = facts[i].value;
    }
    Pf__TraceAttributes attributes = PF__TRACE_ATTRIBUTES__INIT;
    Pf__ChromeEvents events = PF__CHROME_EVENTS__INIT;
    attributes.n_attribute = events.n_metadata = FACTS;
    attributes.attribute = attribute_pointers;
    events.metadata = metadata_pointers;
    Pf__TracePacket first = PF__TRACE_PACKET__INIT, second = first;
    first.trace_attributes = &attributes;
    put_packet(writer, &first);
    second.chrome_events = &events;
    /* Chrome's packets default to MONOTONIC, which would move the start of the trace. */
    SET(&second, timestamp_clock_id, PF_BOOTTIME);
    put_packet(writer, &second);
}

/* One note a line, as many as fit. */
static void join_notes(const struct model *model, char text[NOTES_BYTES])
{
    size_t length = 0;
    text[0] = '\0';
    for (size_t i = 0; i < model->notes.count; i++) {
        const char *message = model_string(model, model->notes.items[i].message);
        if (length + strlen(message) + sizeof "\n" > NOTES_BYTES)
            return;
        length += snprintf(text + length, NOTES_BYTES - length, "%s%s", i ? "\n" : "", message);
    }
}

static void write_metadata(struct writer *writer)
{
    const struct model *model = writer->model;
    const struct model_process *root = &model->processes.items[model->processes.count > 1 ? 1 : 0];
    char lost_events[32], lost_stacks[32], notes[NOTES_BYTES];
    snprintf(lost_events, sizeof lost_events, "%" PRIu64, model->run.lost_events);
    snprintf(lost_stacks, sizeof lost_stacks, "%" PRIu64, model->run.lost_stacks);
    join_notes(model, notes);
    const struct fact facts[FACTS] = {
        {"libtrace.command", writer_text(writer, root->command_line)},
        {"libtrace.host", writer_text(writer, root->host)},
        {"libtrace.settings", writer_text(writer, model->run.settings)},
        {"libtrace.lost_events", lost_events},
        {"libtrace.lost_stacks", lost_stacks},
        {"libtrace.partial", model->run.partial ? "true" : "false"},
        {"libtrace.notes", notes},
    };
    write_facts(writer, facts);
}

void write_preamble(struct writer *writer)
{
    write_clocks(writer);
    declare_callstack_field(writer);
    write_metadata(writer);
}
