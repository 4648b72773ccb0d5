// about: A job builds its index without a pause, while another thread wakes to show its progress.
// exit: 0
// finding: none
// truth: The index is the job's working set. The thread that sleeps serves nobody.
#include "tests/cases/mysteries/ticking_job.h"

NOINLINE void tick(void)
{
    churn(2);
}
