#!/bin/bash
# about: A program only computes, beside seven others on its core. It is still told to add --cpu.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/compute.h"
static void *work(void *unused)
{
    COMPUTE(30);
    return NULL;
}
int main(void)
{
    pthread_t threads[8];
    for (int i = 0; i < 8; i++)
        threads[i] = start(work, NULL);
    for (int i = 0; i < 8; i++)
        join(threads[i]);
}
C
trace taskset -c "$(taskset -cp $$ | grep -oE '[0-9]+$')" ./app
expect "$(grep 'time:' err)" '*waiting for a core*computing*; add --cpu to see where'
expect "$(cat err)" '!(*[!0-9]0%*)'
