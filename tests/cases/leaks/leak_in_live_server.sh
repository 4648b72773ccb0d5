#!/bin/bash
# about: A snapshot of a running server finds its one lost block, and interrupts none of its calls.
. "${0%/*}/../case.sh"
compile server <<'C'
#include <sys/epoll.h>
#include "tests/cases/case.h"
static void *volatile cache[1000];
NOINLINE void load_certificate(void) { sink = calloc(1, 70000), sink = NULL; }
NOINLINE void refresh(long i) { free(cache[i % 1000]), cache[i % 1000] = calloc(1, 5000); }
int main(void)
{
    int events = epoll_create1(0);
    load_certificate();
    for (long i = 0; access("stop", F_OK); i++) {
        refresh(i);
        CHECK(epoll_wait(events, &(struct epoll_event){0}, 1, 1) == 0);
        if (i == 300)
            CHECK(fclose(fopen("ready", "w")) == 0);
    }
}
C
LIBTRACE_QUIET=1 LD_PRELOAD=$library ./server >out &
await ready
"$libtrace" snapshot $! -o t.pftrace 2>err
touch stop
wait $! || fail "the server was disturbed: $(cat out)"
expect "$(report '.findings[] | select(.kind == "leak") | .function, .bytes')" 'load_certificate 70000'
