#!/bin/bash
# Another user's process in pid and mount namespaces of its own, where our files are hidden and its
# own have been deleted. The trace is ours, with names, and with its child.
# needs: root unshare setpriv
. "${0%/*}/../attaching.sh"
mkdir inside product
compile libjobs.so -shared -fPIC <<'C'
#include "tests/cases/case.h"
void lose_request(void) { sink = calloc(1, 9000), sink = NULL; }
C
compile server -Wl,--no-as-needed -L. -ljobs -Wl,-rpath,"$work/inside" <<'C'
#include "tests/cases/serving.h"
void lose_request(void);
NOINLINE void child_job(void) { sink = malloc(70000), free(sink); }
static void *work(void *unused)
{
    for (; serving(); poll(NULL, 0, 2))
        lose_request();
    return unused;
}
int main(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    CHECK(getpid() == 1 && unlink("inside/server") == 0 && unlink("inside/libc.so.6") == 0);
    pthread_t worker = start(work, NULL);
    for (be_ready(); !exists("attached");)
        poll(NULL, 0, 2);
    if (fork() == 0)
        for (child_job(), mark("forked");;)
            poll(NULL, 0, 2);
    join(worker);
}
C
cp "$libtrace" "$library" product
cp "$(LD_LIBRARY_PATH=. LD_TRACE_LOADED_OBJECTS=1 ./server | awk '$1 == "libc.so.6" { print $3 }')" .
libtrace=$work/product/libtrace
serve unshare --pid --fork --kill-child --mount-proc sh -ec '
    mount -t tmpfs none product && mount -t tmpfs -o mode=777 none inside && mv server lib*.so* inside
    exec setpriv --reuid=65534 --regid=65534 --clear-groups inside/server'
target=$(pgrep -P $server)
attach
mkdir attached
await forked
rounds 50
detach
expect "$(grep -c 'pass through' err) $(stat -c %U t.pftrace)" '0 root'
expect "$(report 'first(.findings[] | select(.unreachable)) | .function')" lose_request
expect "$(report '[.top.allocated[].function] | index("child_job") != null')" true
expect "$(report '[.processes[].pid] | join(" ")')" "$target $(pgrep -P "$target")"
expect "$(report '.processes[0] | .heap.unreachable_before_bytes != null, .threads')" 'true 2'
record 5
stop_serving
