// about: A job computes beside a thread that reports its status, and joins that at its end.
// exit: 0
// report: .critical_path.parts[0].kind => computing
// truth: The join waits only for the rest of one nap, since main has set a flag just before.
// decoys: report_status sleeps for the whole run, and is the last thing that main waits for.
#include "tests/cases/compute.h"

static _Atomic int stopping;

NOINLINE void *report_status(UNUSED void *arg)
{
    while (!stopping)
        usleep(50000);
    return NULL;
}

int main(void)
{
    pthread_t reporter = start(report_status, NULL);
    COMPUTE(400);
    stopping = 1;
    join(reporter);
}
