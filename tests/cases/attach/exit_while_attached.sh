#!/bin/bash
# The program exits while it is attached. Its earlier handlers all run, in order, and the command
# ends too.
. "${0%/*}/../attaching.sh"
compile server <<'C'
#include "tests/cases/serving.h"
static _Atomic int stopping;
static pthread_t worker;
static void *work(void *unused)
{
    for (; !stopping; usleep(1000))
        churn(20);
    return unused;
}
static void stop_pool(void) { stopping = 1, join(worker), puts("joined"); }
static void save_state(int status, void *unused) { printf("saved %d\n", status); }
NOINLINE void last_request(void) { sink = calloc(1, 3000000), free(sink); }
int main(void)
{
    on_exit(save_state, NULL), atexit(stop_pool);
    worker = start(work, NULL);
    for (be_ready(); serving();)
        poll(NULL, 0, 5);
    last_request();
    return 7;
}
C
serve ./server
attach
mkdir enough
wait $server
expect "$? $(paste -sd' ' out)" '7 joined saved 7'
wait $tracer || fail "attach failed: $(cat err)"
expect "$(report '.top.peak[0].function, .processes[0].end, .unchecked[0].reason')" \
    'last_request exit it ended during the attach'
