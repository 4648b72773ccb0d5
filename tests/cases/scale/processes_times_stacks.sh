#!/bin/bash
# about: A thousand children allocate from the same 1,500 stacks, and keep a few blocks. Every sum is whole.
# slow: It passes through 1.5 million stacks.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/case.h"
NOINLINE static void descend(long bits, int depth)
{
    if (!depth) {
        sink = malloc(5000);
    } else if (bits & 1) {
        descend(bits >> 1, depth - 1);
        __asm__ volatile("nop");
    } else {
        descend(bits >> 1, depth - 1);
        __asm__ volatile("nop; nop");
    }
}
int main(void)
{
    for (int child = 0; child < 1000; child++, wait(NULL))
        if (!fork()) {
            for (long i = 0; i < 1500; i++) {
                descend(i, 11);
                if (i % 100)
                    free(sink);
            }
            _exit(0);
        }
    return system("du -sm recordings | cut -f1");
}
C
trace --buffer-size 1M ./app
(($(cat out) <= 120)) || fail "a recording of $(cat out) MB"
expect "$(report '[.processes[] | select(.heap.allocations == 1500) | .heap | [.leaked_bytes, .peak_bytes]] |
    length, (unique | flatten[])')" '1000 75000 80000'
expect "$(report '.top.leaked[0] | .function, .leaked_bytes')" 'descend 75000000'
expect "$(report '.top.allocated[0] | .allocated_bytes, .allocations')" '7500000000 1500000'
