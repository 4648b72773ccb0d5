// about: A server leaves its accepting loop for a long session, which is a loop of its own.
// exit: 0
// finding: none
#include <poll.h>

#include "tests/cases/case.h"

NOINLINE void serve_session(void)
{
    for (int i = 0; i < 40; i++)
        CHECK(poll(NULL, 0, 10) == 0);
}

int main(void)
{
    for (int turn = 0; turn < 100; turn++) {
        CHECK(poll(NULL, 0, 1) == 0);
        if (turn == 50)
            serve_session();
    }
}
