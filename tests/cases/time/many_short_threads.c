// about: 1,500 threads each compute for far less than a tick. Their time and samples are not lost.
// exit: 0
// env: LIBTRACE_CPU=1
// report: .time.running_ns > 750e6, (.thread_times | length) < 1100 => true true
// report: .top.cpu[0] | .function, .time_ns > 200e6 => handle_request true
#include "tests/cases/compute.h"

NOINLINE void *handle_request(UNUSED void *unused)
{
    COMPUTE(0.5);
    return NULL;
}

int main(void)
{
    for (int i = 0; i < 1500; i++)
        join(start(handle_request, NULL));
}
