#!/bin/bash
# about: On a full disk the old snapshots stay whole, one line says so, and they go on once there is room.
# needs: root unshare
# slow: It waits for several turns of a second.
[ -n "${IN_NAMESPACE:-}" ] || IN_NAMESPACE=1 exec unshare --mount bash "$0" "$@"
. "${0%/*}/../case.sh"
compile server <<'C'
#include "tests/cases/service/grower.h"
int main(void) { run_server(); }
C
mkdir disk
mount -t tmpfs -o size=8M none disk || fail "no small disk"
trap 'umount -l "$work/disk"; cd /; rm -rf "$work"' EXIT
has_snapshot_after() {
    [ -n "$(find disk -name 'app-snapshot-*.pftrace' -newer "$1")" ]
}
touch size
"$libtrace" run --quiet --snapshot-every 1s -o disk/app.pftrace -- ./server >out 2>err &
eventually has_snapshot_after size
fill_until_noticed() {
    cat /dev/zero >>disk/filler 2>/dev/null
    test -s err
}
eventually fill_until_noticed
before=$(cksum disk/app-*)
sleep 2.5 # two more turns
expect "$(cksum disk/app-*) $(find disk -name '.*')" "$before "
for trace in disk/app-*; do
    cp "$trace" t.pftrace
    expect "$(report '.partial, .processes[0].end')" 'false running'
done
touch size
rm disk/filler
eventually has_snapshot_after size
rm size
wait $! || fail "the server was disturbed: $(cat out err)"
expect "$(wc -l <err) $(cat err)" '1 libtrace: no snapshot: *disk/app-snapshot-*'
