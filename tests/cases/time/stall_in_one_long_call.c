// about: A command calls its helper twice, and the second call takes nearly all of the turn.
// truth: That one call kept the loop.
// exit: 0
// env: LIBTRACE_CPU=1
// finding: stall find_key
#include <sys/select.h>

#include "tests/cases/compute.h"

NOINLINE void find_key(int ms)
{
    COMPUTE(ms);
}

NOINLINE void rename_key(void)
{
    find_key(60);
    COMPUTE(60);
    find_key(700);
    sink = NULL;
}

int main(void)
{
    for (int turn = 0; turn < 200; turn++) {
        CHECK(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 100}) == 0);
        if (turn == 100)
            rename_key();
    }
}
