#!/bin/bash
# about: A server polls for 2 s while recording is paused, and for 0.5 s after `libtrace start`. It never sleeps
# anywhere but in poll, so the paused period is not "blocked outside traced calls".
. "${0%/*}/../case.sh"
compile server <<'C'
#include <poll.h>
#include "tests/cases/case.h"
static void serve(int turns) { while (turns--) poll(NULL, 0, 10); }
int main(void)
{
    dprintf(1, "%d\n", getpid());
    serve(200);
    CHECK(fclose(fopen("ready", "w")) == 0);
    for (int i = 0; i < 3000 && access("started", F_OK); i++)
        serve(1);
    serve(50);
}
C
"$libtrace" run --paused -o t.pftrace ./server >out 2>err &
await ready
"$libtrace" start "$(cat out)" >log 2>&1 || fail "start failed: $(tail -1 log)"
touch started
wait $! || fail "the traced run failed: $(tail -1 err)"
expect "$(grep 'time:' err)" '!(*[2-9][0-9]% blocked outside*)'
expect "$(report '[.time_parts[] | select(.kind == "other") | .time_ns] | add < 5e8')" true
expect "$(report 'any(.time_parts[]; .call == "poll")')" true
