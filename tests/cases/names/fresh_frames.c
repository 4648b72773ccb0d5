// about: Each round takes a fresh block of 40 MB, touches its pages and frees it. The kernel's time has that function as its place.
// truth: new_frame takes 800 ms of thread time, nearly all in page faults. checksum computes for 200 ms.
// exit: 0
// report: .time_parts[] | select(.kind == "kernel") | .function => new_frame
// report: .time_parts[] | select(.kind == "kernel") | .page_faults > 10000 => true
#include "tests/cases/compute.h"
#include <sys/prctl.h>

enum { BYTES = 40 << 20 };

NOINLINE void new_frame(void)
{
    volatile char *frame = malloc(BYTES);
    CHECK(frame);
    for (long i = 0; i < BYTES; i += 4096)
        frame[i] = 1;
    free((void *)frame);
}

NOINLINE void checksum(double ms)
{
    COMPUTE(ms);
}

int main(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    double spent = 0;
    while (spent < 800) {
        double before = thread_ms();
        new_frame();
        double took = thread_ms() - before;
        checksum(took / 4);
        spent += took;
    }
}
