#!/bin/bash
# about: Debug data that does not fit is left out before the scan or the timeline is. Frames keep their names, and a note says so.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/case.h"
__asm__(".pushsection .debug_str,\"MS\",@progbits,1; .fill 48 << 20, 1, 'x'; .byte 0; .popsection");
NOINLINE void forget(void) { sink = malloc(100000); sink = NULL; }
int main(void) { for (int i = 0; i < 20; i++) forget(); }
C
leak='.findings[] | select(.kind == "leak") | .function, (.file != null)'
trace ./app
expect "with room: $(report "$leak") $(grep -c 'lack of memory' err)" 'with room: forget true 0'
(ulimit -d 32768 && trace ./app) || exit 1
expect "$(cat err)" '*/app has frames without lines, for lack of memory*'
expect "$(report "$leak") $(report .lost.timeline_events)" 'forget false 0'
"$libtrace" symbolize t.pftrace -o t.pftrace 2>err || fail "$(cat err)"
expect "symbolized: $(report "$leak")" 'symbolized: forget true'
expect "$("$libtrace" report t.pftrace | grep -c 'lack of memory')" 0
