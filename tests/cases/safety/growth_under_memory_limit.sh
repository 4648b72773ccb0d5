#!/bin/bash
# about: A program with much debug data runs for a while, and then grows to fill most of its container's 128 MB. The watcher is not in its way, nor is a save in mid-run.
# needs: qemu-system-x86_64
# slow: It boots a virtual machine.
. "${0%/*}/../case.sh"
. "$root/tests/cases/limited.sh"
compile server <<'C'
#include <string.h>
#include "preload/libtrace.h"
#include "tests/cases/case.h"
__asm__(".pushsection .debug_str,\"MS\",@progbits,1; .fill 36 << 20, 1, 'x'; .byte 0; .popsection");
static void *volatile table[128];
NOINLINE void grow(int from, int to)
{
    for (int i = from; i < to; i++)
        table[i] = memset(malloc(1 << 20), 1, 1 << 20);
}
int main(int count, char **words)
{
    grow(0, 1);
    /* The watcher has seen every stack so far once it has answered. */
    CHECK(libtrace_save(LIBTRACE_SUMMARY, "early.txt") == 0);
    grow(1, 105);
    CHECK(libtrace_save(LIBTRACE_PERFETTO, "late.pftrace") == 0);
}
C
in_vm server <<'SH'
one_fate=1
limited grown $traced server
SH
unharmed grown
expect "$(cat grown.err)" '*/server has frames without lines*'
for trace in t late; do
    expect "$trace: $("$libtrace" report --json $trace.pftrace | jq -r '.top.peak[0].stack[0]')" "$trace: grow"
done
