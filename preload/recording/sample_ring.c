#include "preload/recording/sample_ring.h"

void sample_ring_add(uint64_t time, ref process, int32_t tid, ref stack, uint32_t ns)
{
    struct sample_ring *ring = recording_get(&recording.header->samples, sizeof *ring);
    if (!ring)
        return;
    uint64_t place = ring->sequence++;
    struct cpu_sample *block = recording_get(&ring->blocks[place / BLOCK_SAMPLES % SAMPLE_BLOCKS],
                                             BLOCK_SAMPLES * sizeof *block);
    struct cpu_sample *sample = block ? &block[place % BLOCK_SAMPLES] : NULL;
    if (!sample || atomic_exchange(&sample->sequence, SEQUENCE_CHANGING) == SEQUENCE_CHANGING)
        return;
    sample->time = time;
    sample->process = process;
    sample->stack = stack;
    sample->tid = tid;
    sample->ns = ns;
    PUBLISH(&sample->sequence, place + 1);
}
