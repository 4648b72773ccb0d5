// about: A command is in its helper nearly all the time, and only briefly between two calls of it.
// truth: The helper returned after a quarter of the turn, so the command is what kept the loop.
// exit: 0
// env: LIBTRACE_CPU=1
// finding: stall list_all_keys
#include <sys/select.h>

#include "tests/cases/compute.h"

NOINLINE void next_key(void)
{
    COMPUTE(420);
}

NOINLINE void list_all_keys(void)
{
    for (int i = 0; i < 4; i++) {
        next_key();
        COMPUTE(25);
    }
    sink = NULL;
}

int main(void)
{
    for (int turn = 0; turn < 200; turn++) {
        CHECK(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 100}) == 0);
        if (turn == 100)
            list_all_keys();
    }
}
