#!/bin/bash
# about: A server is healthy for 7 s, and then keeps 6 MB a second. A snapshot 3 s later says so, and since when.
# slow: it runs for 10 s
. "${0%/*}/../case.sh"
compile server <<'C'
#include <poll.h>
#include <string.h>
#include <time.h>
#include "tests/cases/case.h"
static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}
static void mark(const char *name) { (void)!symlink("server", name); }
void *routes[100], *retries[100000];
NOINLINE void load_route(int i) { routes[i] = memset(malloc(300000), 1, 300000); }
NOINLINE void queue_retry(int i) { retries[i] = memset(malloc(20000), 1, 20000); }
int main(void)
{
    double begin = now();
    for (int i = 0; i < 100; i++)
        load_route(i);
    for (int kept = 0; !access("go", F_OK); poll(NULL, 0, 2)) {
        churn(10);
        while (kept < (now() - begin - 7) * 300 && kept < 100000)
            queue_retry(kept++);
        if (kept > 900)
            mark("ready");
    }
}
C
touch go
LIBTRACE_QUIET=1 LIBTRACE_OUTPUT=end.pftrace LD_PRELOAD=$library ./server >out 2>&1 &
server=$!
await ready
"$libtrace" snapshot $server -o t.pftrace 2>err || fail "no snapshot: $(tail -1 err)"
rm go
wait $server || fail "the server was disturbed: $(cat out)"
expect "$(report '.findings[] | select(.kind != "stall") | .kind, .function')" 'growth queue_retry'
expect "$(report '.findings[] | select(.kind == "growth") | .since_ns > 4e9 and .since_ns < 9e9')" true
