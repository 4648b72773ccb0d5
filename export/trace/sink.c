#include "export/trace/sink.h"

#include <errno.h>
#include <pthread.h>
#include <zlib.h>

#include "export/jobs/thread.h"
#include "export/trace/ids.h"
#include "export/trace/trace.pb-c.h"
#include "symbolize/base/memory.h"

/* With its last field, a chunk stays under the 512 KiB that Perfetto allows a compressed packet. */
enum { CHUNK_BYTES = 256 * 1024, SLOTS = 4, WORKER_STACK_BYTES = 256 << 10 };

struct chunk {
    enum chunk_kind kind;
    wire_buffer raw, compressed;
    bool done; /* `compressed` is final; it is empty if zlib failed */
};

/* Chunk n is in slot n % SLOTS, and written <= claimed <= submitted. The caller fills chunk
 * `submitted`, and is the only one to write to the file. */
struct sink {
    FILE *out;
    int error;
    wire_buffer packet;
    z_stream stream; /* the caller's */
    struct chunk slots[SLOTS];
    uint64_t written;

    pthread_t worker;
    bool has_worker;
    pthread_mutex_t lock; /* guards what follows, and each chunk's `done` */
    pthread_cond_t changed;
    uint64_t submitted, claimed;
    bool closing;
};

static void compress_chunk(z_stream *stream, struct chunk *chunk)
{
    chunk->compressed.count = 0;
    if ((stream->state ? deflateReset(stream) : deflateInit(stream, Z_BEST_SPEED)) != Z_OK)
        return;
    size_t bound = deflateBound(stream, chunk->raw.count);
    VEC_RESERVE(&chunk->compressed, bound);
    stream->next_in = chunk->raw.items;
    stream->avail_in = chunk->raw.count;
    stream->next_out = chunk->compressed.items;
    stream->avail_out = bound;
    if (deflate(stream, Z_FINISH) == Z_STREAM_END)
        chunk->compressed.count = stream->total_out;
}

/* Compresses the next chunk, or else waits for a change. The lock is held before and after. */
static void work_or_wait(struct sink *sink, z_stream *stream)
{
    if (sink->claimed == sink->submitted) {
        pthread_cond_wait(&sink->changed, &sink->lock);
        return;
    }
    struct chunk *chunk = &sink->slots[sink->claimed++ % SLOTS];
    pthread_mutex_unlock(&sink->lock);
    compress_chunk(stream, chunk);
    pthread_mutex_lock(&sink->lock);
    chunk->done = true;
    pthread_cond_broadcast(&sink->changed);
}

static void *run_worker(void *argument)
{
    struct sink *sink = argument;
    z_stream stream = {0};
    pthread_mutex_lock(&sink->lock);
    while (!sink->closing)
        work_or_wait(sink, &stream);
    pthread_mutex_unlock(&sink->lock);
    deflateEnd(&stream);
    return NULL;
}

static void write_packet(struct sink *sink, const Pf__TracePacket *packet)
{
    if (sink->error)
        return;
    sink->packet.count = 0;
    wire_put_message(&sink->packet, TRACE_PACKET, &packet->base);
    errno = 0;
    if (fwrite(sink->packet.items, 1, sink->packet.count, sink->out) != sink->packet.count)
        sink->error = errno ? -errno : -EIO;
}

static void write_embedded(struct sink *sink, Totals__Embedded *embedded)
{
    Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
    embedded->position = sink->written;
    packet.libtrace = embedded;
    write_packet(sink, &packet);
}

static void write_chunk(struct sink *sink, const struct chunk *chunk)
{
    ProtobufCBinaryData bytes = {chunk->compressed.count, chunk->compressed.items};
    if (!bytes.len && !sink->error)
        sink->error = -ENOMEM;
    if (chunk->kind == CHUNK_TABLES) {
        Totals__Embedded embedded = TOTALS__EMBEDDED__INIT;
        embedded.content_case = TOTALS__EMBEDDED__CONTENT_COMPRESSED_TABLES;
        embedded.compressed_tables = bytes;
        write_embedded(sink, &embedded);
    } else {
        Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
        packet.has_compressed_packets = true;
        packet.compressed_packets = bytes;
        write_packet(sink, &packet);
    }
}

/* Frees a slot. Rather than wait for the worker, this compresses later chunks. */
static void write_oldest(struct sink *sink)
{
    struct chunk *chunk = &sink->slots[sink->written % SLOTS];
    pthread_mutex_lock(&sink->lock);
    while (!chunk->done)
        work_or_wait(sink, &sink->stream);
    chunk->done = false;
    pthread_mutex_unlock(&sink->lock);
    write_chunk(sink, chunk);
    chunk->raw.count = 0;
    sink->written++;
}

static struct chunk *current_chunk(struct sink *sink)
{
    return &sink->slots[sink->submitted % SLOTS];
}

static void submit(struct sink *sink)
{
    /* An older libc gives advice about any stack whose thread ends. */
    if (!sink->has_worker && current_chunk(sink)->raw.count >= CHUNK_BYTES &&
        optional_call_allows_madvise())
        sink->has_worker = thread_start(&sink->worker, run_worker, sink, WORKER_STACK_BYTES);
    pthread_mutex_lock(&sink->lock);
    sink->submitted++;
    pthread_cond_broadcast(&sink->changed);
    pthread_mutex_unlock(&sink->lock);
    if (sink->submitted - sink->written == SLOTS)
        write_oldest(sink);
}

struct sink *sink_open(FILE *out, uint32_t format_version)
{
    struct sink *sink = xcalloc(1, sizeof *sink);
    sink->out = out;
    pthread_mutex_init(&sink->lock, NULL);
    pthread_cond_init(&sink->changed, NULL);

    Totals__Header header = TOTALS__HEADER__INIT;
    header.format_version = format_version;
    Totals__Embedded embedded = TOTALS__EMBEDDED__INIT;
    embedded.content_case = TOTALS__EMBEDDED__CONTENT_HEADER;
    embedded.header = &header;
    write_embedded(sink, &embedded);
    return sink;
}

wire_buffer *sink_buffer(struct sink *sink, enum chunk_kind kind)
{
    struct chunk *chunk = current_chunk(sink);
    if (chunk->raw.count >= CHUNK_BYTES || (chunk->raw.count && chunk->kind != kind)) {
        submit(sink);
        chunk = current_chunk(sink);
    }
    chunk->kind = kind;
    return &chunk->raw;
}

static void sink_free(struct sink *sink)
{
    if (sink->has_worker) {
        pthread_mutex_lock(&sink->lock);
        sink->closing = true;
        pthread_cond_broadcast(&sink->changed);
        pthread_mutex_unlock(&sink->lock);
        pthread_join(sink->worker, NULL);
    }
    for (size_t i = 0; i < SLOTS; i++) {
        VEC_FREE(&sink->slots[i].raw);
        VEC_FREE(&sink->slots[i].compressed);
    }
    VEC_FREE(&sink->packet);
    deflateEnd(&sink->stream);
    pthread_cond_destroy(&sink->changed);
    pthread_mutex_destroy(&sink->lock);
    free(sink);
}

int sink_close(struct sink *sink)
{
    if (current_chunk(sink)->raw.count)
        submit(sink);
    while (sink->written < sink->submitted)
        write_oldest(sink);

    Totals__Trailer trailer = TOTALS__TRAILER__INIT;
    Totals__Embedded embedded = TOTALS__EMBEDDED__INIT;
    embedded.content_case = TOTALS__EMBEDDED__CONTENT_TRAILER;
    embedded.trailer = &trailer;
    write_embedded(sink, &embedded);

    int error = sink->error;
    if (!error && fflush(sink->out))
        error = -errno;
    sink_free(sink);
    return error;
}
