#!/bin/bash
# about: One trace is written when a worker's RSS reaches the size, and not before or again. The timer's traces keep the output's ending.
. "${0%/*}/../case.sh"
compile server <<'C'
#include "tests/cases/service/grower.h"
int main(void)
{
    pid_t worker = fork();
    if (worker)
        reap(worker, 0);
    else
        run_server();
}
C
has_turn_after() {
    [ -n "$(find . -name 'app.1-snapshot-*.pftrace' -newer "$1")" ]
}
echo 5 >size
"$libtrace" run --snapshot-at 40M --snapshot-every 1s -o app.1.pftrace -- ./server >out 2>err &
eventually has_turn_after size
[ ! -e app.1-memory.pftrace ] || fail "the trace came too early"
echo 50 >size
await app.1-memory.pftrace
mv app.1-memory.pftrace t.pftrace
echo 60 >size
eventually has_turn_after size
rm size
wait $! || fail "the server was disturbed: $(cat out err)"
[ ! -e app.1-memory.pftrace ] || fail "the trace came twice"
expect "$(grep -c "the trace so far is in $PWD/app.1-memory.pftrace" err)" 1
expect "$(report '.processes[1].end, (.top.leaked[0] | .function, .leaked_bytes > 30e6)')" 'running open_session true'
