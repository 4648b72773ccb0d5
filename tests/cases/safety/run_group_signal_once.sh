#!/bin/bash
# about: One SIGTERM to the group (`kill %1`, a service manager) is one request: a second would force the program to quit.
. "${0%/*}/../case.sh"
compile graceful <<'C'
#include <fcntl.h>
#include <signal.h>
#include "tests/cases/case.h"
static volatile sig_atomic_t requests, is_last;
static void on_last(int number) { is_last = 1; }
static void on_term(int number) { if (++requests > 1) _exit(9); }
int main(void)
{
    signal(SIGTERM, on_term);
    signal(SIGRTMAX, on_last); /* it overtakes no other */
    close(creat("ready", 0600));
    while (!is_last)
        usleep(1000);
    return requests != 1;
}
C
forced() {
    local n=0
    for _ in {1..12}; do
        rm -f ready; setsid "$@" 2>err & await ready
        kill -TERM -- -$!; kill -RTMAX $!; wait $! || n=$((n + 1))
    done
    echo $n
}
expect "untraced: $(forced ./graceful)" 'untraced: 0'
expect "run: $(forced "$libtrace" run -o t.pftrace -- ./graceful) of 12 forced" 'run: 0 of 12 forced'
