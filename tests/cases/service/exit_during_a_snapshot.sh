#!/bin/bash
# about: A program exits while a snapshot on the timer scans it. The snapshot gives way without a word, and leaves nothing half written.
. "${0%/*}/../case.sh"
compile server <<'C'
#include "tests/cases/service/grower.h"
int main(void)
{
    static void *volatile list;
    for (int i = 0; i < 2000000; i++) { /* so that a scan takes a while */
        void **node = malloc(24);
        *node = list;
        list = node;
    }
    run_server();
}
C
has_job() {
    (($(watcher_pid | wc -l) > 1))
}
touch size
"$libtrace" run --quiet --leaks all --snapshot-every 1s -o t.pftrace -- ./server >out 2>&1 &
eventually has_job
rm size
wait $! || fail "the server was disturbed: $(cat out)"
eventually no_recording_is_left
expect "$(cat out; find . -name '.libtrace*')" ''
expect "$(report '.processes[0].end, (.findings[] | select(.kind == "leak") | .function)')" 'exit load_certificate'
