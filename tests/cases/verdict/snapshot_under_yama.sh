#!/bin/bash
# about: Under Yama's scope 1, as on Ubuntu, an ordinary user's snapshot of their own server finds the
# lost blocks of its master and of a forked worker. A worker that names its own tracer keeps that one,
# also after an exec.
# needs: qemu-system-x86_64
# slow: It boots a virtual machine.
. "${0%/*}/../case.sh"
. "$root/tests/cases/limited.sh"
compile server <<'C'
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include "tests/cases/case.h"
NOINLINE void load_certificate(void) { sink = calloc(1, 70000), sink = NULL; }
NOINLINE void open_session(void) { sink = calloc(1, 90000), sink = NULL; }
NOINLINE int serve(const char *name)
{
    CHECK(prctl(PR_SET_NAME, name) == 0);
    churn(100);
    CHECK(fclose(fopen(name, "w")) == 0);
    while (access("stop", F_OK))
        CHECK(poll(NULL, 0, 20) == 0);
    return 0;
}
int main(int count, char **words)
{
    if (count > 1)
        return serve(words[1]);
    pid_t worker = fork();
    if (!worker)
        return open_session(), serve("worker");
    if (!fork()) {
        CHECK(prctl(PR_SET_PTRACER, worker) == 0);
        execl("/bin/server", "server", "guarded", NULL);
    }
    load_certificate();
    return serve("master");
}
C
in_vm server <<'SH'
as-user $traced LIBTRACE_QUIET=1 server &
until [ -e master ] && [ -e worker ] && [ -e guarded ]; do sleep 0.1; done
as-user libtrace snapshot $! -o t.pftrace || exit
libtrace snapshot $! -o superuser.pftrace || exit
touch stop
wait $!
SH
expect "$(report '[.findings[] | select(.kind == "leak") | "\(.function) \(.bytes)"] | sort[]')" \
    'load_certificate 70000 open_session 90000'
expect "$(report '.processes[] | select(.heap.not_scanned and .end != "exec") | .name, .heap.not_scanned')" \
    'guarded its memory may not be read*'
mv superuser.pftrace t.pftrace
expect "$(report '.unchecked | length')" 0
