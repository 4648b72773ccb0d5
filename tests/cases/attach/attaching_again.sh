#!/bin/bash
# Each attach starts afresh, with its own flags, also after a watcher was killed. In between, calls
# lead where they did.
. "${0%/*}/../attaching.sh"
compile server -fPIC -ldl <<'C'
#include <dlfcn.h>
#include "tests/cases/serving.h"
void *volatile early[100];
int gate[2];
NOINLINE void first_job(int i) { free(early[i % 100]), early[i % 100] = malloc(10000); }
NOINLINE void second_job(void) { sink = malloc(24), free(sink), sink = NULL; }
NOINLINE void *own_malloc(void) { __asm__ volatile("" ::: "memory"); return malloc; }
static void *sleeper(void *unused)
{
    for (char byte; read(gate[0], &byte, 1) == 1;)
        continue;
    return unused;
}
int main(void)
{
    void *volatile at_start = own_malloc();
    int fd = open("first.log", O_WRONLY | O_CREAT, 0600), i = 0;
    CHECK(pipe(gate) == 0);
    start(sleeper, NULL);
    for (be_ready(); serving() && !exists("second"); poll(NULL, 0, 2)) {
        first_job(i++);
        CHECK(write(fd, "x", 1) == 1 && write(gate[1], "x", 1) == 1);
    }
    CHECK(own_malloc() == at_start && dlsym(RTLD_DEFAULT, "malloc") == at_start);
    for (i = 0; i < 100; i++)
        free(early[i]), early[i] = NULL;
    CHECK(close(fd) == 0 && open("second.log", O_WRONLY | O_CREAT, 0600) == fd);
    for (mark("changed"); serving(); poll(NULL, 0, 2)) {
        second_job();
        CHECK(write(fd, "x", 1) == 1);
        if (rmdir("wake") == 0)
            CHECK(write(gate[1], "x", 1) == 1);
    }
    CHECK(own_malloc() == at_start);
}
C
is_second() {
    expect "$(report '[.top.allocated[].function], [.files[].path | select(endswith(".log"))] | join(",")')" \
        "second_job $work/second.log"
    expect "$(report '.processes[0].heap | .leaked_bytes < 100, .unreachable_before_bytes')" 'true 0'
    expect "$(findings)" ''
}

serve ./server
record 120
expect "$(report '.top.allocated[0].function, .processes[0].heap.leaked_bytes >= 990000')" 'first_job true'
"$libtrace" snapshot $server 2>err
expect "$? $(cat err)" '2 *is not traced*'
mkdir second
await changed

attach --exact
mkdir wake
rounds 20
refused 'libtrace is attached to it already*'
"$libtrace" snapshot -o now.pftrace $server 2>err || fail "no snapshot: $(cat err)"
detach
is_second
expect "$(sql "select min(ts) >= (select start_ts from trace_bounds), max(dur) <= $(report .duration_ns) from slice")" '1 1'
expect "$(report '.settings')" '*LIBTRACE_EXACT=1*'

attach
kill -KILL "$(pgrep -P $tracer)"
wait $tracer
expect "$? $(cat err)" '2 *the watcher was killed*'
record 20 --stack-depth 8
expect "$(cat err)" '*stay as in the first attach: 64 and 32*'
is_second
expect "$(grep -c 'r-xp.*memfd:libtrace.so' /proc/$server/maps)" 1
stop_serving
