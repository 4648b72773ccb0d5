#!/bin/bash
# about: A server runs in a container. A snapshot from outside, by the pid that it has there, finds
# its lost block: if it is pid 1 and has no watcher, and if the watcher is inside or outside.
# needs: unshare pgrep
. "${0%/*}/../case.sh"
compile server <<'C'
#include <poll.h>
#include "tests/cases/case.h"
NOINLINE void load_certificate(void) { sink = calloc(1, 70000), sink = NULL; }
int main(void)
{
    load_certificate();
    churn(100);
    CHECK(fclose(fopen("ready", "w")) == 0);
    for (int i = 0; i < 3000 && access("stop", F_OK); i++)
        poll(NULL, 0, 10);
}
C
contained=(unshare --map-root-user --pid --fork --mount-proc)
traced=(env LIBTRACE_QUIET=1 "LIBTRACE_OUTPUT=$work/end.pftrace" "LD_PRELOAD=$library")
lost() { report '.findings[] | select(.kind == "leak" and .line) | .function, .bytes'; }

# check COMMAND...
check() {
    rm -f ready stop
    "$@" >out &
    await ready
    "$libtrace" snapshot "$(pgrep -xf "./server $work")" -o t.pftrace 2>err
    local status=$?
    touch stop
    wait $! || fail "the server was disturbed: $(cat out)"
    ((status == 0)) || fail "the snapshot failed: $(tail -1 err)"
    expect "$(report '.unchecked[].reason')" ''
    expect "$(lost)" 'load_certificate 70000'
    eventually no_recording_is_left
    mv end.pftrace t.pftrace
    expect "at its exit: $(lost)" 'at its exit: load_certificate 70000'
}
check "${contained[@]}" "${traced[@]}" ./server "$work"
check "${contained[@]}" "$libtrace" run --quiet -o end.pftrace ./server "$work"
check "${traced[@]}" "${contained[@]}" ./server "$work"
