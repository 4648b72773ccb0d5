// about: 300 threads compute for 5 ms each, 1.5 s in all, and the main thread for 1.4 s. The threads' function is the hottest.
// exit: 0
// env: LIBTRACE_CPU=1
// report: .top.cpu[] | select(.function == "serve_request") | .time_ns / 1e6 | if . > 1380 then "whole" else round end => whole
// report: .top.cpu[0].function => serve_request
#include "tests/cases/compute.h"

#define SPIN(ms)                                                \
    for (double end_ = thread_ms() + (ms); thread_ms() < end_;) \
        for (volatile int spin_ = 0; spin_ < 40000; spin_++)

NOINLINE void *serve_request(UNUSED void *unused)
{
    SPIN(5);
    return NULL;
}

NOINLINE void build_index(void)
{
    SPIN(1400);
}

int main(void)
{
    for (int i = 0; i < 300; i++)
        join(start(serve_request, NULL));
    build_index();
}
