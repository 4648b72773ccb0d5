#!/bin/bash
# about: Servers with a full ring grow to nearly all of their container's 128 MB while snapshots are written. Nothing is killed, and the trace at 70% names what grows.
# needs: qemu-system-x86_64
# slow: It boots a virtual machine.
. "${0%/*}/../case.sh"
. "$root/tests/cases/limited.sh"
# Each worker fills the ring and takes its first size. Once the file is there, it takes its last,
# and stays for some turns of the timer.
compile server <<'C'
#include "tests/cases/service/grower.h"
int main(int count, char **words)
{
    int workers = atoi(words[1]), first = atoi(words[2]), last = atoi(words[4]), held = 0;
    for (int i = 1; i < workers && fork(); i++)
        continue;
    load_certificate();
    int fd = open("/dev/null", O_WRONLY);
    for (int i = 0; i < 700000 / workers; i++)
        CHECK(write(fd, "x", 1) == 1);
    while (held < first / workers)
        open_session(held++);
    while (access(words[3], F_OK))
        usleep(20000);
    while (held < last / workers) {
        open_session(held++);
        usleep(40000);
    }
    sleep(2);
    while (wait(NULL) > 0)
        continue;
}
C
in_vm server <<'SH'
limited workers $traced LIBTRACE_LEAKS=all LIBTRACE_SNAPSHOT_AT=70% server 2 90 workers-memory.pftrace 114
limited modest $traced LIBTRACE_SNAPSHOT_AT=70% server 1 70 . 70
mkdir -m 1777 /dev/shm/traces
limited in_memory $traced LIBTRACE_SNAPSHOT_EVERY=1s LIBTRACE_OUTPUT=/dev/shm/traces/in_memory.pftrace \
    server 1 90 /dev/shm/traces/in_memory-snapshot-4.pftrace 112
mv /dev/shm/traces/* .
one_fate=1
limited one_fate $traced LIBTRACE_SNAPSHOT_AT=70% server 1 90 one_fate-memory.pftrace 116
# This one grows while a snapshot is held at its largest. There is no room for both.
limited growing $traced LIBTRACE_SNAPSHOT_AT=20M server 1 20 go 118 &
until [ -e .libtrace-*.tmp ]; do sleep 0.02; done
kill -STOP "$(sort -n /sys/fs/cgroup/growing/cgroup.procs | tail -1)"
touch go
wait
SH
for name in workers in_memory one_fate growing modest; do
    unharmed $name
done
[ ! -e modest-memory.pftrace ] || fail "the recording's pages were taken for the program's memory"
for name in workers one_fate; do
    cp $name-memory.pftrace t.pftrace
    expect "$name: $(report '.partial, .processes[0].end, .top.leaked[0].function')" "$name: false running open_session"
done
cp workers-memory.pftrace t.pftrace
expect "$(report '.findings[] | select(.kind == "leak") | .function')" load_certificate
