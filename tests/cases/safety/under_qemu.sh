#!/bin/bash
# about: A program that computes runs under qemu-user, with --cpu, and ends as it would.
# truth: qemu 7.2 enters an x86-64 guest's signal handler with a misaligned stack. The guest has no handler of its own.
# needs: qemu-x86_64
. "${0%/*}/../case.sh"
qemu=qemu-$(uname -m)
ulimit -c 0
compile guest <<'C'
#include "tests/cases/case.h"
int main(void) { while (clock() < CLOCKS_PER_SEC / 3) for (volatile int i = 0; i < 100000; i++); SAY("done"); }
C
expect "$("$qemu" ./guest)" 'done'
"$libtrace" run --cpu -o t.pftrace -- "$qemu" ./guest >out 2>err || fail "the traced run ended with $?: $(head -1 err)"
expect "$(cat out)" 'done'
