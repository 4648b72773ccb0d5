#!/bin/bash
# about: The watcher has loaded debug data early, and then the room shrinks. It gives that memory back, and the frames that it had seen keep their lines.
# needs: prlimit
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/case.h"
__asm__(".pushsection .debug_str,\"MS\",@progbits,1; .fill 24 << 20, 1, 'x'; .byte 0; .popsection");
NOINLINE void early(void) { sink = malloc(200000); }
NOINLINE void late(void) { sink = malloc(100000); }
int main(void) { early(); SAY("ready"); CHECK(getchar() == '\n'); late(); }
C
# watcher_holds COMPARISON MEGABYTES
watcher_holds() {
    test "$(awk '/^RssAnon/ { print int($2 / 1024) }' "/proc/$watcher/status")" "$@"
}
drive() {
    eventually grep -q ready out
    watcher=$(pgrep -f "libtrace watch $work/")
    eventually watcher_holds -ge 24
    prlimit --pid "$watcher" --data=$((36 << 20))
    eventually watcher_holds -lt 4 && touch given_back
    echo
}
: >out
drive | trace ./app
[ -e given_back ] || fail "the watcher did not load the debug data, or did not give it back"
expect "$(report '.top.leaked[0, 1] | .function, (.file != null)')" 'early true late false'
expect "$(cat err)" '*/app has frames without lines, for lack of memory*'
