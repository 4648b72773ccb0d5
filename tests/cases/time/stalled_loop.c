// about: An event loop answers every 2 ms, but once stays away for 0.5 s. What did it do?
// exit: 0
// env: LIBTRACE_CPU=1
// finding: stall rebuild_index
// decoys: answer_request uses more processor time in all.
#include <poll.h>

#include "tests/cases/compute.h"

NOINLINE void answer_request(void)
{
    COMPUTE(1);
}
NOINLINE void rebuild_index(void)
{
    COMPUTE(500);
}

int main(void)
{
    for (int turn = 0; turn < 800; turn++) {
        CHECK(poll(NULL, 0, 1) == 0);
        answer_request();
        if (turn == 500)
            rebuild_index();
    }
}
