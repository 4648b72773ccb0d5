/* CPU samples: their totals, and those that their ring still holds. */
#include "export/convert/base/reader.h"

void read_cpu_totals(struct reader *reader, process_id process)
{
    READER_EACH_ROW (listed, reader, process, ROW_CPU) {
        const struct cpu_row *row = listed->record;
        struct model_cpu_site site = {
            process, reader_stack_or_marker(reader, process, listed->head.stack),
            least(row->samples, LARGEST_SANE), least(row->ns, LARGEST_SANE)};
        if (!reader->tag)
            reader->lives.items[process].sampled_ns += least(row->ns, LARGEST_SANE);
        if (site.samples)
            TOTALS_ADD(reader->totals, cpu_sites, &site);
    }
}

static void read_sample(struct reader *reader, const struct cpu_sample *place)
{
    uint64_t sequence = place->sequence;
    struct cpu_sample sample = {0,          place->time, place->process, place->stack,
                                place->tid, place->ns};
    atomic_thread_fence(memory_order_acquire);
    process_id process = map_get(&reader->processes, sample.process);
    struct life *life = &reader->lives.items[process];
    if (!sequence || sequence == SEQUENCE_CHANGING || sequence != place->sequence ||
        !life->record || sample.time < reader->discarded_before)
        return;
    uint64_t time_ns = reader_time(reader, sample.time);
    if (life->latest_ns < time_ns)
        life->latest_ns = time_ns;
    struct model_sample row = {reader_thread(reader, process, sample.tid, time_ns),
                               reader_stack_or_marker(reader, process, sample.stack), time_ns,
                               sample.ns};
    VEC_PUSH(&reader->model->samples, row);
}

void read_samples(struct reader *reader)
{
    enum { CAPACITY = SAMPLE_BLOCKS * BLOCK_SAMPLES };
    const struct sample_ring *ring =
        reader_record_once(reader, reader->header->samples, sizeof *ring);
    if (!ring)
        return;
    uint64_t taken = ring->sequence, held = least(taken, CAPACITY);
    uint64_t kept = (uint64_t)((double)held * reader->timeline_share);
    reader->is_timeline_cut |= kept < held;
    reader->model->run.lost_samples = taken - kept;
    uint64_t skipped_through = kept < held ? taken - kept : 0;
    for (int i = 0; i < SAMPLE_BLOCKS; i++) {
        const struct cpu_sample *block =
            reader_record_once(reader, ring->blocks[i], BLOCK_SAMPLES * sizeof *block);
        for (int j = 0; block && j < BLOCK_SAMPLES; j++)
            if (block[j].sequence > skipped_through)
                read_sample(reader, &block[j]);
    }
}
