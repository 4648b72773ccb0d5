/* Shares the memory out. The totals come first, then the names of functions, then the timeline, and
 * debug data last. The figures are usual ones: a conversion that needs more fails, and is tried
 * again with more thrift. */
#include "export/convert/base/reader.h"

enum {
    EVENT_BYTES = 12,
    /* For sorting and compressing. A short timeline needs only a multiple of its size. */
    BUFFER_BYTES = 5 << 20,
    BUFFER_FACTOR = 4,
    LEAST_TABLE_BYTES = 512 << 10,
    SHORT_TIMELINE_FRACTION = 4,
};

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static uint64_t used_chunks(const struct recording_header *header)
{
    return least(header->ring_sequence, least(header->ring_chunks, header->ring_capacity));
}

static uint64_t timeline_bytes(const struct reader *reader)
{
    const struct sample_ring *ring =
        recording_record(reader->file, reader->header->samples, sizeof *ring);
    uint64_t samples = ring ? least(ring->sequence, (uint64_t)SAMPLE_BLOCKS * BLOCK_SAMPLES) : 0;
    uint64_t events =
        least(used_chunks(reader->header), reader->file->body_bytes / sizeof(struct chunk)) *
        CHUNK_EVENTS;
    return events * EVENT_BYTES + samples * sizeof(struct model_sample);
}

static uint64_t table_bytes(const struct reader *reader)
{
    uint64_t used = least(reader->header->used_bytes, reader->file->body_bytes);
    uint64_t others = sizeof *reader->header + used_chunks(reader->header) * sizeof(struct chunk);
    return LEAST_TABLE_BYTES + excess(used, others) / 2;
}

void read_share_room(struct reader *reader, uint64_t room_bytes, uint64_t most_timeline_bytes,
                     enum thrift thrift)
{
    uint64_t room = excess(room_bytes, table_bytes(reader)), whole = timeline_bytes(reader);
    uint64_t wanted = least(whole, most_timeline_bytes);
    uint64_t fitting = excess(room, least(BUFFER_BYTES, room - room / (BUFFER_FACTOR + 1)));
    fitting = least(fitting, wanted);
    reader->timeline_share = fitting < whole ? (double)fitting / (double)whole : 1;
    if (thrift >= THRIFT_SHORT_TIMELINE)
        reader->timeline_share *=
            thrift == THRIFT_SHORT_TIMELINE ? 1.0 / SHORT_TIMELINE_FRACTION : 0;
    uint64_t for_lines = excess(room, wanted + least(BUFFER_BYTES, BUFFER_FACTOR * wanted));
    uint64_t held = reader->code->held_bytes;
    code_limit_memory(reader->code, thrift >= THRIFT_NO_NAMES ? 0 : held + room,
                      thrift >= THRIFT_NO_LINES ? 0 : held + for_lines);
}

void read_room_notes(struct reader *reader)
{
    if (reader->is_timeline_cut)
        reader_note(reader, NOTE_LIMIT, 0,
                    "for lack of memory, %s timeline was left out; the totals are whole",
                    reader->timeline_share > 0 ? "the start of the" : "the");
    if ((reader->header->trouble & TROUBLE_RING_IN_MEMORY) && reader->header->lost_events)
        reader_note(reader, NOTE_LIMIT, 0,
                    "for lack of memory, the ring was cut to %s; set LIBTRACE_RECORDING_DIR to a "
                    "folder on a disk",
                    BYTES(used_chunks(reader->header) * sizeof(struct chunk)));
    VEC_EACH (module, &reader->code->modules) {
        bool lacks_names = code_module_lacks(module, SYMBOL_NAMES);
        if (lacks_names || code_module_lacks(module, SYMBOL_LINES))
            reader_note(
                reader, NOTE_SYMBOLS, 0,
                "%s has frames without %s, for lack of memory; libtrace symbolize adds them",
                module->path, lacks_names ? "names" : "lines");
    }
}
