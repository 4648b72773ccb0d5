#!/bin/bash
# about: One thread computes while forty wait for work. The summary speaks of the one.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/compute.h"
static int ends[2];
static void *wait_for_work(void *unused)
{
    char byte;
    CHECK(read(ends[0], &byte, 1) == 0);
    return NULL;
}
NOINLINE void *render(void *unused)
{
    COMPUTE(400);
    return NULL;
}
int main(void)
{
    pthread_t idle[40];
    CHECK(pipe(ends) == 0);
    for (int i = 0; i < 40; i++)
        idle[i] = start(wait_for_work, NULL);
    join(start(render, NULL));
    close(ends[1]);
    for (int i = 0; i < 40; i++)
        join(idle[i]);
}
C
trace --cpu -- ./app
expect "$(grep time: err)" '*% computing (*% in render*'
[[ $(grep time: err) != *read* ]] || fail "the idle threads are in the summary"
expect "$(report '(.thread_times | length), .time.io_ns > 10 * .time.running_ns')" '42 true'
