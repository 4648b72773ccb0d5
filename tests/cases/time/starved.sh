#!/bin/bash
# about: Four busy threads share one core. Most of their time goes to waiting for it, and none to I/O.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <fcntl.h>
#include "tests/cases/compute.h"
static void *work(void *unused)
{
    int fd = open("/dev/null", O_WRONLY);
    for (double end = thread_ms() + 300; thread_ms() < end;)
        CHECK(write(fd, "x", 1) == 1);
    return NULL;
}
int main(void)
{
    pthread_t threads[3] = {start(work, NULL), start(work, NULL), start(work, NULL)};
    work(NULL);
    for (int i = 0; i < 3; i++)
        join(threads[i]);
}
C
trace taskset -c "$(taskset -cp $$ | grep -oE '[0-9]+$')" ./app
expect "$(report '.time | .runnable_ns > 2 * .running_ns, .io_ns < .running_ns / 10')" 'true true'
expect "$(cat err)" '*libtrace: time:*core*'
