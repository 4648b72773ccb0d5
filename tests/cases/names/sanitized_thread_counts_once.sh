#!/bin/bash
# about: A sanitizer starts each thread before we do. The thread's time still counts once.
. "${0%/*}/../case.sh"
compile app -fsanitize=address <<'C'
#include <pthread.h>
#include "tests/cases/compute.h"
static void *work(void *unused)
{
    COMPUTE(200);
    return unused;
}
int main(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}
C
ASAN_OPTIONS=detect_leaks=0 trace ./app
expect "$(report '.time.running_ns / .processes[0].cpu_ns | round')" 1
