/* Leaks steadily, and then waits to be killed. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/noinline.h"

static void *volatile latest;

NOINLINE static void remember_session(void)
{
    latest = malloc(20000);
}

int main(void)
{
    for (int i = 0; i < 4000; i++) {
        remember_session();
        usleep(100);
    }
    puts("ready");
    fflush(stdout);
    pause();
}
