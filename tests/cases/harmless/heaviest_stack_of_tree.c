// about: Eight workers each wait 0.3 s on one stack, and a ninth 0.5 s on another. The first is the heaviest.
// exit: 0
// report: [.top.wait[] | select(.call == "poll")][0].stack | index("lock_row") != null => true
#include <poll.h>

#include "tests/cases/case.h"

NOINLINE void wait_for_event(int ms)
{
    CHECK(poll(NULL, 0, ms) == 0);
}
NOINLINE void lock_row(void)
{
    wait_for_event(300), sink = NULL;
}
NOINLINE void idle_until_checkpoint(void)
{
    wait_for_event(500), sink = NULL;
}

int main(void)
{
    for (int i = 0; i < 9; i++)
        if (!fork()) {
            i ? lock_row() : idle_until_checkpoint();
            return 0;
        }
    while (wait(NULL) > 0)
        continue;
}
