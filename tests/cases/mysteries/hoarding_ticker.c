// about: Beside a job that builds its index, a thread wakes to sample its progress, and keeps every sample.
// exit: 0
// finding: growth tick
// report: .findings | length => 1
// decoys: index_record keeps more, but that is the job's working set.
#include "tests/cases/mysteries/ticking_job.h"

void *samples;

NOINLINE void tick(void)
{
    void **sample = calloc(1, 8192);
    CHECK(sample);
    for (size_t i = 0; i < 8192 / sizeof *sample; i++)
        sample[i] = samples;
    samples = sample;
}
