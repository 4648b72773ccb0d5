#!/bin/bash
# about: An attach from outside a container takes a percentage of the program's limit, and not of its own.
# needs: qemu-system-x86_64
# slow: It boots a virtual machine.
. "${0%/*}/../attaching.sh"
. "$root/tests/cases/limited.sh"
compile server <<'C'
#include "tests/cases/service/grower.h"
int main(void) { run_server(); }
C
in_vm server <<'SH'
echo 1 >size
limited attached server &
until pid=$(pidof server) && grep -q 'RssAnon:.* [0-9]\{4\} kB' "/proc/$pid/status"; do sleep 0.1; done
libtrace attach --snapshot-at 70% -o attached.pftrace "$pid" 2>said &
until grep -q 'attached to' said; do kill -0 $! && sleep 0.1 || exit; done
echo 60 >size
until grep -q 'RssAnon:.* 6[0-9]\{4\} kB' "/proc/$pid/status"; do sleep 0.1; done
sleep 1
ls >early
echo 100 >size
until [ -e attached-memory.pftrace ]; do sleep 0.1; done
rm size
wait
SH
unharmed attached
expect "$(grep -c memory early)" 0
cp attached-memory.pftrace t.pftrace
expect "$(report '.attached, .top.leaked[0].function, .top.leaked[0].leaked_bytes > 70e6')" 'true open_session true'
