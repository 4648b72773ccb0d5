#!/bin/bash
# about: A program leaves too little of its limit for any trace. Once it has ended there is room, and `run` waits for that.
# needs: qemu-system-x86_64
# slow: It boots a virtual machine.
. "${0%/*}/../case.sh"
. "$root/tests/cases/limited.sh"
compile job <<'C'
#include <string.h>
#include "tests/cases/case.h"
static void left(unsigned, int), right(unsigned, int);
#define BRANCH(name) NOINLINE static void name(unsigned path, int depth) { \
    if (depth) (path & 1 ? left : right)(path >> 1, depth - 1); else free(sink = malloc(70000)); sink = #name; }
BRANCH(left) BRANCH(right)
int main(void)
{
    for (unsigned path = 0; path < 1 << 13; path++)
        left(path, 13);
    sink = memset(sink = malloc(118 << 20), 1, 118 << 20);
}
C
in_vm job <<'SH'
limited run sh -c 'libtrace run job && test -e run.pftrace'
SH
unharmed run
expect "$(cat run.err) $(report '.processes[0].heap.allocations')" '*trying again* 8193'
