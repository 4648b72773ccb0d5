#!/bin/bash
# about: A healthy job uses most of its container's 128 MB, and fills the timeline's ring. Nothing is killed for memory, and its totals are whole.
# needs: qemu-system-x86_64 unshare
# slow: It boots a virtual machine.
. "${0%/*}/../case.sh"
. "$root/tests/cases/limited.sh"
compile job <<'C'
#include <fcntl.h>
#include <string.h>
#include "tests/cases/case.h"
static void *volatile table[128];
int main(int count, char **words)
{
    for (int i = 0; i < atoi(words[1]); i++)
        table[i] = memset(malloc(1 << 20), 1, 1 << 20);
    int fd = open("/dev/null", O_WRONLY);
    for (int i = 0; i < 700000; i++)
        CHECK(write(fd, "x", 1) == 1);
}
C
in_vm job "$(command -v unshare)" <<'SH'
limited usual $traced job 80
limited in_memory $traced LIBTRACE_RECORDING_DIR=/dev/shm job 100
limited first_process /bin/unshare -Urmpf --mount-proc sh -c 'mount --bind /sys/fs/cgroup/first_process /sys/fs/cgroup &&
    exec "$@"' - $traced LIBTRACE_RECORDING_DIR=/dev/shm job 100
one_fate=1
limited tight libtrace run --min-wait-time 0 -- job 112
SH
totals='.partial, (.files[] | select(.path == "/dev/null") | .writes)'
unharmed usual
expect "$(report "$totals, .lost.timeline_events < 20000")" 'false 700000 true'
for name in in_memory first_process; do
    unharmed $name
    expect "$name: $(report "$totals") $(cat $name.err)" "$name: false 700000 *the ring was cut*"
done
unharmed tight
expect "$(report "$totals") $(cat tight.err)" 'false 700000 *timeline was left out*'
