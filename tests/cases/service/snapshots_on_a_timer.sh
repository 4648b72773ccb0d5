#!/bin/bash
# about: The watcher writes a scanned trace every second, keeps the latest three, and leaves the server alone. A restart goes on counting.
# slow: It takes six turns of a second.
. "${0%/*}/../case.sh"
compile server <<'C'
#include "tests/cases/service/grower.h"
int main(void) { run_server(); }
C
# has_reached NUMBER; each file is there for a while only.
has_reached() {
    [ "$(find . -name 'app-snapshot-*.pftrace' | tr -dc '0-9\n' | sort -n | tail -1)" -ge "$1" ] 2>/dev/null
}
# serve_until NUMBER
serve_until() {
    touch size
    "$libtrace" run --quiet --leaks all --snapshot-every 1s -o app.pftrace -- ./server >out 2>&1 &
    eventually has_reached "$1"
    rm size
    wait $! || fail "the server was disturbed: $(cat out)"
    expect "$(cat out)" ''
    eventually no_recording_is_left
    mapfile -t kept < <(find . -name 'app-snapshot-*' | sort -V)
    first=${kept[0]//[^0-9]/}
    expect "${kept[*]}" "./app-snapshot-$first.pftrace ./app-snapshot-$((first + 1)).pftrace ./app-snapshot-$((first + 2)).pftrace"
    expect "$(find . -name '.libtrace*')" ''
}
serve_until 5
[ -e app.pftrace ] || fail "the run's own trace is missing"
cp "${kept[0]}" t.pftrace
expect "$(report '.processes[0].end, (.findings[] | select(.kind == "leak") | .function)')" 'running load_certificate'
serve_until $((first + 3))
