#!/bin/bash
# about: Where no snapshot can be written, one line says why at the start, and the program runs.
# needs: root unshare
. "${0%/*}/../case.sh"
trace --quiet --snapshot-every 1.5m --snapshot-at 99% -- true
expect "$(cat err)" ''
for flag in --snapshot-every=60 --snapshot-at=100% --snapshot-at=0; do
    expect "$("$libtrace" run $flag true 2>&1)" "libtrace: ${flag%=*} accepts *"
done
trace --quiet --snapshot-every 1h -o /dev/null -- true
expect "$(cat err)" 'libtrace: no snapshots can be written beside /dev/null;*'
unshare --pid --fork --mount-proc env LD_PRELOAD="$library" LIBTRACE_QUIET=1 LIBTRACE_SNAPSHOT_AT=1G true 2>err ||
    fail "pid 1 failed"
expect "$(cat err)" 'libtrace: pid 1 * libtrace run'
