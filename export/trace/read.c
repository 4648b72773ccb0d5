/* The walk over a trace file's packets, which ends at the trailer or at the first damage. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "export/model/older_files.h"
#include "export/model/version_1.h"
#include "export/trace/reader.h"
#include "export/trace/trace.pb-c.h"
#include "symbolize/base/memory.h"

/* We write chunks of under 512 KiB. */
enum { CHUNK_LIMIT_BYTES = 2 << 20 };
/* A file may unpack into this much. A real trace takes 10 to 50 times its size. */
enum { BUDGET_BASE_BYTES = 64 << 20, BUDGET_PER_FILE_BYTE = 256 };

enum outcome { READ_MORE, READ_COMPLETE, READ_TRUNCATED, READ_DAMAGED, READ_NEWER };

struct trace_file {
    struct trace_reader reader;
    FILE *stream;
    uint64_t size, offset;   /* of the packet in hand */
    uint32_t format_version; /* 0 until the header */
    uint64_t chunks;         /* since the header */
    wire_buffer packet;
    uint8_t *inflated;
};

static bool read_chunk(struct trace_file *file, ProtobufCBinaryData compressed, bool tables)
{
    uLongf size = CHUNK_LIMIT_BYTES;
    if (uncompress(file->inflated, &size, compressed.data, compressed.len) != Z_OK ||
        !reader_spend(&file->reader, size))
        return false;
    for (struct wire_span rest = {file->inflated, size}, content; rest.size;) {
        uint64_t field;
        if (!wire_take_field(&rest, &field, &content))
            return false;
        if (tables ? !read_table_row(&file->reader, field, content)
                   : field != TRACE_PACKET || !read_timeline_packet(&file->reader, content))
            return false;
    }
    return true;
}

static enum outcome read_embedded(struct trace_file *file, const Totals__Embedded *embedded)
{
    if (!file->format_version) {
        if (embedded->content_case != TOTALS__EMBEDDED__CONTENT_HEADER)
            return READ_DAMAGED;
        file->format_version = embedded->header->format_version;
        return file->format_version > FORMAT_VERSION ? READ_NEWER : READ_MORE;
    }
    if (embedded->position != file->chunks)
        return READ_DAMAGED;
    if (embedded->content_case == TOTALS__EMBEDDED__CONTENT_TRAILER)
        return READ_COMPLETE;
    if (embedded->content_case != TOTALS__EMBEDDED__CONTENT_COMPRESSED_TABLES)
        return READ_MORE;
    file->chunks++;
    return read_chunk(file, embedded->compressed_tables, true) ? READ_MORE : READ_DAMAGED;
}

static enum outcome read_packet(struct trace_file *file, uint64_t offset, uint64_t size)
{
    if (size > CHUNK_LIMIT_BYTES)
        return READ_DAMAGED;
    VEC_RESERVE(&file->packet, size + 1);
    if (fseeko(file->stream, (off_t)offset, SEEK_SET) ||
        fread(file->packet.items, 1, size, file->stream) != size)
        return READ_TRUNCATED;
    Pf__TracePacket *packet = pf__trace_packet__unpack(NULL, size, file->packet.items);
    if (!packet)
        return READ_DAMAGED;
    enum outcome outcome = READ_MORE;
    if (packet->libtrace)
        outcome = read_embedded(file, packet->libtrace);
    else if (packet->has_compressed_packets && !read_chunk(file, packet->compressed_packets, false))
        outcome = READ_DAMAGED;
    pf__trace_packet__free_unpacked(packet, NULL);
    return outcome;
}

/* Looks at the next packet's first field, and reads the packet only if it is wanted. */
static enum outcome read_next(struct trace_file *file)
{
    uint8_t bytes[2 * WIRE_HEAD_BYTES];
    if (fseeko(file->stream, (off_t)file->offset, SEEK_SET))
        return READ_TRUNCATED;
    struct wire_span head = {bytes, fread(bytes, 1, sizeof bytes, file->stream)};
    uint64_t field, size, first_field, first_size;
    if (!wire_take_head(&head, &field, &size) || field != TRACE_PACKET)
        return head.size ? READ_DAMAGED : READ_TRUNCATED;
    uint64_t start = file->offset + (head.data - bytes);
    if (start > file->size || size > file->size - start)
        return READ_TRUNCATED;

    if (head.size > size)
        head.size = size;
    if (!wire_take_head(&head, &first_field, &first_size))
        first_field = 0;
    bool wanted = first_field == PACKET_EMBEDDED;
    if (first_field == PACKET_COMPRESSED && file->format_version) {
        file->chunks++;
        wanted = file->reader.parts == PERFETTO_EVERYTHING;
    }
    enum outcome outcome = wanted ? read_packet(file, start, size) : READ_MORE;
    if (outcome == READ_MORE)
        file->offset = start + size;
    return outcome;
}

static bool conclude(struct trace_file *file, enum outcome outcome, const char *path,
                     struct error *error)
{
    struct model *model = file->reader.model;
    if (outcome == READ_COMPLETE)
        return true;
    if (ferror(file->stream))
        return fail(error, "cannot read %s: %s", path, strerror(EIO));
    if (outcome == READ_NEWER)
        return fail(error,
                    "%s needs a newer libtrace: its format is %" PRIu32 ", and this reads %d", path,
                    file->format_version, FORMAT_VERSION);
    if (!file->format_version)
        return fail(error, "%s is not a Perfetto trace from libtrace", path);

    bool truncated = outcome == READ_TRUNCATED;
    const char *harm = truncated ? "cut short" : "damaged";
    uint64_t offset = truncated ? file->size : file->offset;
    if (model->processes.count <= 1)
        return fail(error, "%s is %s at byte %" PRIu64 ", before any process", path, harm, offset);
    read_timeline_abandon(&file->reader);
    model->run.partial = true;
    string_id message = model_add_format(
        model, "the trace is %s at byte %" PRIu64 ": %s", harm, offset,
        file->reader.has_all_tables ? "the totals are whole, but not the timeline"
                                    : "the timeline is lost, and some totals may be");
    model_add_note(model, NOTE_DAMAGE, 0, message);
    return true;
}

static bool open_file(struct trace_file *file, const char *path, struct error *error)
{
    /* Without O_NONBLOCK, a FIFO would hang here. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return fail(error, "cannot open %s: %s", path, strerror(errno));
    struct stat status;
    if (fstat(fd, &status) || !S_ISREG(status.st_mode)) {
        close(fd);
        return fail(error, "cannot read %s: not a regular file", path);
    }
    file->size = status.st_size;
    file->stream = fdopen(fd, "rb");
    if (file->stream)
        return true;
    fail(error, "cannot open %s: %s", path, strerror(errno));
    close(fd);
    return false;
}

bool perfetto_read(const char *path, enum perfetto_parts parts, struct model *model,
                   struct error *error)
{
    struct trace_file file = {.reader = {.model = model, .parts = parts, .string_count = 1}};
    if (!open_file(&file, path, error))
        return false;
    file.reader.budget_bytes = BUDGET_BASE_BYTES + BUDGET_PER_FILE_BYTE * file.size;
    file.inflated = xmalloc(CHUNK_LIMIT_BYTES);

    /* Our header is the first packet. Without it, a foreign file is not worth a walk. */
    enum outcome outcome = read_next(&file);
    while (outcome == READ_MORE && file.format_version)
        outcome = read_next(&file);
    bool usable = conclude(&file, outcome, path, error);
    if (!file.reader.revision)
        version_1_complete(model);
    if (file.reader.revision < 2)
        older_files_complete_trace(model);

    fclose(file.stream);
    free(file.inflated);
    VEC_FREE(&file.packet);
    VEC_FREE(&file.reader.args);
    VEC_FREE(&file.reader.open_slices);
    return usable;
}
