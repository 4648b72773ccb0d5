#!/bin/bash
# about: A range says whose heap grew in it: 8 MB at the start, and 4 MB after 4 s.
. "${0%/*}/../case.sh"
compile server <<'C'
#include <poll.h>
#include <string.h>
#include "tests/cases/case.h"
void *routes[200], *retries[200];
NOINLINE void load_route(int i) { routes[i] = memset(malloc(40000), 1, 40000); }
NOINLINE void queue_retry(int i) { retries[i] = memset(malloc(20000), 1, 20000); }
int main(void)
{
    for (int i = 0; i < 200; i++)
        load_route(i);
    poll(NULL, 0, 4000);
    for (int i = 0; i < 200; i++)
        queue_retry(i);
    poll(NULL, 0, 1000);
}
C
trace -- ./server
grown='.top.grown // [] | .[] | select(.grown_bytes > 1e5) | .function, .grown_bytes'
expect "$(report "$grown" --from 2.5s)" 'queue_retry 4000000'
expect "$(report "$grown" --to 2.5s)" 'load_route 8000000'
expect "$(report '.range.heap_from_ns | . > 1.5e9 and . < 3.5e9' --from 2.5s)" true
