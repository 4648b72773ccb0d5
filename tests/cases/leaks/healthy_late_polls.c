// about: A job builds its table while one thread sleeps once, and polls a few times at its end.
// exit: 0
// finding: none
#include <poll.h>

#include "tests/cases/case.h"

static void *volatile table[4000];

static void *watchdog(void *unused)
{
    sleep(1000);
    return unused;
}

int main(void)
{
    start(watchdog, NULL);
    for (int i = 0; i < 4000; i++) {
        table[i] = calloc(1, 1000);
        for (volatile int work = 0; work < 50000; work++)
            continue;
    }
    for (int i = 0; i < 20; i++)
        CHECK(poll(NULL, 0, 0) == 0);
}
