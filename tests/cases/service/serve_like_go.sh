#!/bin/bash
# about: `serve` gives the paths, types and times that Go's scrapers expect, to this machine only, and ends with the program.
# needs: curl go
. "${0%/*}/../case.sh"
compile server <<'C'
#include <poll.h>
#include <string.h>
#include "tests/cases/case.h"
void *routes[100];
NOINLINE void load_route(int i) { routes[i] = memset(malloc(50000), 1, 50000); }
int main(void)
{
    for (int i = 0; i < 100; i++)
        load_route(i);
    for (int i = 0; i < 40; i++)
        free(routes[i]);
    for (int turn = 0; !access("go", F_OK); turn++) {
        CHECK(poll(NULL, 0, 10) == 0);
        if (turn == 150) /* the run's start is now over a second ago */
            CHECK(symlink("server", "ready") == 0);
    }
}
C
touch go
LIBTRACE_QUIET=1 LIBTRACE_OUTPUT=t.pftrace LD_PRELOAD=$library ./server >out 2>&1 &
server=$!
await ready
"$libtrace" serve --listen 127.0.0.1:0 $server >url 2>err &
serve=$!
eventually test -s url

# get PROFILE FILE [FLAGS]
get() {
    curl -s --noproxy '*' -m $patience_s -o "$2" -w '%{http_code} %{content_type}' "${@:3}" "$(cat url)$1"
}
pprof() {
    HOME=$work go tool pprof -symbolize=none "$@" 2>&1
}
bytes() {
    pprof -top -unit=B -sample_index="$1" heap.gz | awk '$6 == "load_route" { print $4 }'
}
asked=$(date +%s)
for name in heap allocs mutex block goroutine; do
    expect "$name $(get $name $name.gz)" "$name 200 application/octet-stream"
done
expect "$(pprof -raw allocs.gz)" \
    '*PeriodType: space bytes*alloc_objects/count alloc_space/bytes* inuse_objects/count inuse_space/bytes*'
expect "$(pprof -raw mutex.gz)" '*PeriodType: contentions count*contentions/count delay/nanoseconds*'
expect "$(bytes inuse_space) $(bytes alloc_space)" '3000000B 5000000B'
taken=$(date -d "$(pprof -raw heap.gz | sed -n 's/^Time: \(.*\) [^ ]*$/\1/p')" +%s)
((taken >= asked)) || fail "the profile has the time of the run's start, not of the request"
expect "$(get heap refused -H 'Host: elsewhere.invalid')" '403*'
rm go
wait $server || fail "the server was disturbed: $(cat out)"
wait $serve || fail "serve failed: $(cat err)"
expect "$(cat out err)" ''
