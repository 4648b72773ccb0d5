#!/bin/bash
# about: Two hundred threads look at the same 10,000 paths. Every count is whole, in a small recording.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/case.h"
static pthread_barrier_t done;
static void *work(void *unused)
{
    for (int i = 0; i < 10000; i++) {
        char path[32];
        sprintf(path, "/nonexistent/%d", i);
        CHECK(access(path, F_OK) < 0);
    }
    pthread_barrier_wait(&done);
    return NULL;
}
int main(void)
{
    pthread_barrier_init(&done, NULL, 201);
    for (int i = 0; i < 200; i++)
        pthread_detach(start(work, NULL));
    pthread_barrier_wait(&done);
    return system("du -sm recordings | cut -f1");
}
C
trace --buffer-size 1M ./app
(($(cat out) <= 40)) || fail "a recording of $(cat out) MB"
expect "$(report '[.files[] | select(.path | startswith("/nonexistent/")) | .calls] | length, min, max')" \
    '10000 200 200'
