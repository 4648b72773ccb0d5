#!/bin/bash
# about: Unattended traces, `snapshot` and `serve` all work on an attached process, also one of another user in a container. `serve` ends with the attach.
# needs: root unshare setpriv curl go
. "${0%/*}/../attaching.sh"
mkdir inside
compile server <<'C'
#include <string.h>
#include "tests/cases/serving.h"
void *routes[40];
NOINLINE void load_route(int i) { routes[i] = memset(malloc(1 << 20), 1, 1 << 20); }
int main(void)
{
    be_ready();
    for (int count = 0; serving(); poll(NULL, 0, 2))
        if (count < 40 && exists("load"))
            load_route(count++);
}
C
serve unshare --pid --fork --kill-child --mount-proc sh -ec '
    mount -t tmpfs -o mode=777 none inside && mv server inside
    exec setpriv --reuid=65534 --regid=65534 --clear-groups inside/server'
target=$(pgrep -P $server)
attach --snapshot-every 1s --snapshot-at 30M
"$libtrace" serve --listen 127.0.0.1:0 "$target" >url 2>serve.err &
serving=$!
eventually test -s url
mkdir load
rounds 50

has_turn_after() {
    [ -n "$(find . -maxdepth 1 -name 't-snapshot-*' -newer "$1")" ]
}
first_site() {
    "$libtrace" report --json "$1" | jq -r '.top.leaked[0] | "\(.function) \(.leaked_bytes)"'
}
loaded=$((40 << 20))
await t-memory.pftrace
expect "$(first_site t-memory.pftrace)" 'load_route *'
"$libtrace" snapshot "$target" -o now.pftrace 2>/dev/null || fail "no snapshot"
expect "$(first_site now.pftrace)" "load_route $loaded"
eventually has_turn_after now.pftrace
expect "$(HOME=$work NO_PROXY='*' go tool pprof -top -unit=B "$(cat url)heap" 2>&1 | awk '$6 == "load_route" { print $4 }')" "${loaded}B"

# A request that is open at the detach is answered then.
port=$(sed 's/.*:\([0-9]*\).*/\1/' url)
exec {waiting}<>"/dev/tcp/127.0.0.1/$port"
printf 'GET /debug/pprof/heap?seconds=300 HTTP/1.0\r\n\r\n' >&$waiting
curl -fs --noproxy '*' -o /dev/null "$(cat url)mutex" || fail "no answer"
detach
wait $serving || fail "serve failed: $(cat serve.err)"
expect "$(cat serve.err; head -1 <&$waiting)" 'HTTP/1.1 200*'
expect "$(grep -c 'no snapshot' err)" 0
expect "$(first_site "$(find . -maxdepth 1 -name 't-snapshot-*' | sort -V | tail -1)")" 'load_route *'
expect "$("$libtrace" serve --listen 127.0.0.1:0 "$target" 2>&1)" '*is not traced*'
stop_serving
