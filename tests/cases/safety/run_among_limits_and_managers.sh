#!/bin/bash
# about: `libtrace run` as pid 1, under tiny limits, and for a service manager that knows only its pid.
# needs: root
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/case.h"
NOINLINE void lose(void) { sink = calloc(1, 70000), sink = NULL; }
int main(void) { lose(), churn(100); }
C
run=("$libtrace" run --quiet -o t.pftrace --)

unshare --pid --fork --mount-proc "${run[@]}" sh -c 'sleep 1000 & exec ./app'
expect "as pid 1: $(report '.findings[] | select(.kind == "leak") | .function')" 'as pid 1: *lose*'
no_recording_is_left || fail "pid 1 left its recording"

rm t.pftrace
user=$((50000 + $$ % 10000))
setpriv --reuid $user --regid $user --clear-groups bash -c 'ulimit -u 4; exec "$@"' - "${run[@]}" ./app 2>err
expect "four processes: $? $(report '.top.leaked[0].function')" 'four processes: 0 lose'
rm t.pftrace

expect "$(ulimit -n 4 && "${run[@]}" echo 'four descriptors' 2>err)" 'four descriptors'

# shellcheck disable=SC2016
expect "$(sh -c 'LISTEN_PID=$$ exec "$@"' - "${run[@]}" sh -c 'echo $((LISTEN_PID - $$))')" 0

mkfifo pid
# shellcheck disable=SC2016
"${run[@]}" sh -c 'trap "exit 5" TERM; env kill "$(cat pid)"; while :; do sleep 0.01; done' &
echo $! >pid
wait $!
expect "a child's kill by the pid of run: $?" "a child's kill by the pid of run: 5"
