#!/bin/bash
# about: A watcher that may start no process writes no snapshot, since nothing would keep its memory within bounds. It goes on once it may.
# needs: root prlimit setpriv
. "${0%/*}/../case.sh"
compile server <<'C'
#include "tests/cases/service/grower.h"
int main(void) { run_server(); }
C
cp "$libtrace" "$library" . && chmod a+rx libtrace libtrace.so server
as_nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)
echo 0 >size && chmod a+r size
"${as_nobody[@]}" ./libtrace run --quiet --snapshot-at 20M -o app.pftrace -- ./server >out 2>err &
eventually watcher_is_idle
watcher=$(watcher_pid)
"${as_nobody[@]}" prlimit --pid "$watcher" --nproc=0: || fail "no limit"
echo 30 >size
eventually test -s err
[ ! -e app-memory.pftrace ] || fail "it was written in the watcher's own process"
"${as_nobody[@]}" prlimit --pid "$watcher" --nproc="$(ulimit -u):"
await app-memory.pftrace
rm size
wait $! || fail "the server was disturbed: $(cat out err)"
expect "$(cat err)" 'libtrace: no snapshot: no process can be started*'
