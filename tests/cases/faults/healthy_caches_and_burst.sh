#!/bin/bash
# about: Nothing is wrong: one cache evicts, another filled late and has been level since, and the snapshot
# finds a large request in flight.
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
void *tiles[20000], *sessions[500], *parts[300];
NOINLINE void cache_tile(long i) { free(tiles[i % 20000]), tiles[i % 20000] = calloc(1, 200 + rand() % 600); }
NOINLINE void open_session(int i) { sessions[i] = memset(malloc(20000), 1, 20000); }
NOINLINE void read_part(int i) { parts[i] = memset(malloc(50000), 1, 50000); }
int main(void)
{
    double begin = now();
    for (long tile = 0, opened = 0; !access("go", F_OK); poll(NULL, 0, 2)) {
        while (tile < (now() - begin) * 20000)
            cache_tile(tile++);
        while (opened < (now() - begin - 3) * 250 && opened < 500)
            open_session(opened++);
        if (now() - begin > 10 && !parts[0]) {
            for (int i = 0; i < 300; i++)
                read_part(i);
            mark("ready");
        }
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
expect "$(report '[.findings[] | select(.kind == "growth" or .kind == "leak") | .function] | tojson')" '\[\]'
