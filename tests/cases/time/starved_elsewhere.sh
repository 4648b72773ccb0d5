#!/bin/bash
# about: A thread makes quick calls, and later waits long for its core. That wait takes nothing from the calls.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <fcntl.h>
#include "tests/cases/compute.h"
NOINLINE void read_zeros(void)
{
    static char block[65536];
    int fd = open("/dev/zero", O_RDONLY);
    for (double end = thread_ms() + 100; thread_ms() < end;)
        for (int i = 0; i < 100; i++)
            CHECK(read(fd, block, sizeof block) > 0);
}
static void *spin(void *unused)
{
    for (double end = thread_ms() + 100; thread_ms() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    return unused;
}
int main(void)
{
    read_zeros();
    pthread_t threads[7];
    for (int i = 0; i < 7; i++)
        threads[i] = start(spin, NULL);
    spin(NULL);
    for (int i = 0; i < 7; i++)
        join(threads[i]);
}
C
trace taskset -c "$(taskset -cp $$ | grep -oE '[0-9]+$')" ./app
expect "$(report '.time_parts[] | select(.function == "read_zeros" and .call == "read") |
    .time_ns > 60e6 and .time_ns < 130e6')" true
