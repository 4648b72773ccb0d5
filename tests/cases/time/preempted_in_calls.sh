#!/bin/bash
# about: A server loses its core to its client in each reply. That is not time that its writes ran.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/compute.h"
static void spin(int rounds)
{
    for (volatile int round = 0; round < rounds; round++)
        continue;
}
int main(void)
{
    int ends[2];
    char reply;
    CHECK(pipe(ends) == 0);
    pid_t client = fork();
    if (!client) {
        for (close(ends[1]); read(ends[0], &reply, 1) == 1;)
            spin(100000);
        return 0;
    }
    while (thread_ms() < 250) {
        spin(200000);
        CHECK(write(ends[1], "x", 1) == 1);
    }
    close(ends[1]);
    reap(client, 0);
}
C
trace taskset -c "$(taskset -cp $$ | grep -oE '[0-9]+$')" ./app
writes_ns=$(report '[.time_parts[] | select(.call == "write").time_ns] | add // 0')
expect "$(report ".time | .system_ns + 15e6 > $writes_ns")" true
