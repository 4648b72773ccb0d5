#!/bin/bash
# about: A snapshot whose write fails halfway leaves no part of itself, and the oldest snapshot stays.
# needs: prlimit
. "${0%/*}/../case.sh"
compile server <<'C'
#include "tests/cases/service/grower.h"
int main(void) { run_server(); }
C
touch size app-snapshot-{7,8,9}.pftrace
"$libtrace" run --quiet --snapshot-every 1s -o app.pftrace -- ./server >out 2>err &
eventually watcher_pid >/dev/null
eventually watcher_is_idle
watcher=$(watcher_pid | head -1)
prlimit --pid "$watcher" --fsize=500:unlimited || fail "no limit"
eventually test -s err
expect "$(find . -name 'app-*' | wc -l) $(find . -name '.libtrace*')" '3 '
prlimit --pid "$watcher" --fsize=unlimited
eventually test ! -e app-snapshot-7.pftrace
rm size
wait $! || fail "the server was disturbed: $(cat out err)"
expect "$(cat err)" 'libtrace: no snapshot: cannot write */app-snapshot-1?.pftrace: File too large*'
