// about: A command that takes too long spreads its time over three helpers. The command gets the blame.
// exit: 0
// env: LIBTRACE_CPU=1
// finding: stall list_all_keys
#include <sys/select.h>

#include "tests/cases/compute.h"

NOINLINE void next_key(void)
{
    COMPUTE(13);
}

NOINLINE void match_key(void)
{
    COMPUTE(11);
}

NOINLINE void quote_key(void)
{
    COMPUTE(9);
}

NOINLINE void list_all_keys(void)
{
    for (int i = 0; i < 15; i++) {
        next_key();
        match_key();
        quote_key();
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
