#!/bin/bash
# about: Under Yama's scope 1, a worker has named a watcher that is then killed. The new one may read
# the master, which started it, but not the worker. The report says so, and the superuser can scan both.
# needs: qemu-system-x86_64
# slow: It boots a virtual machine.
. "${0%/*}/../case.sh"
. "$root/tests/cases/limited.sh"
compile server <<'C'
#include <poll.h>
#include <sys/prctl.h>
#include "preload/libtrace.h"
#include "tests/cases/case.h"
static void say_and_await(const char *done, const char *next)
{
    CHECK(fclose(fopen(done, "w")) == 0);
    while (access(next, F_OK))
        CHECK(poll(NULL, 0, 20) == 0);
}
int main(void)
{
    if (!fork())
        return prctl(PR_SET_NAME, "worker"), say_and_await("worker", "stop"), 0;
    say_and_await("master", "killed");
    CHECK(libtrace_save(LIBTRACE_PERFETTO, "saved.pftrace") == 0);
    say_and_await("replaced", "stop");
}
C
in_vm server <<'SH'
as-user $traced LIBTRACE_QUIET=1 server &
until [ -e master ] && [ -e worker ]; do sleep 0.1; done
for folder in /proc/[0-9]*; do
    [ "$(tr '\0' '\n' <$folder/cmdline | sed -n 2p)" = watch ] && kill -9 ${folder#/proc/}
done
touch killed
until [ -e replaced ]; do kill -0 $! && sleep 0.1 || exit; done
as-user libtrace snapshot $! -o t.pftrace || exit
libtrace snapshot $! -o superuser.pftrace || exit
touch stop
wait $!
SH
expect "$(report '.processes[] | select(.heap.not_scanned and .end != "exec") | .name, .heap.not_scanned')" \
    'worker its memory may not be read (Yama*'
mv superuser.pftrace t.pftrace
expect "$(report '.unchecked | length')" 0
