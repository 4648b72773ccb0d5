#!/bin/bash
# about: A scan that does not fit under ulimit -v or -d is given up, the report says so, and the trace is still written.
# note: The limits run from one that refuses the scan at once, through some under which it fails on the way, to one that is enough.
. "${0%/*}/../case.sh"
compile list <<'C'
#include "tests/cases/case.h"
int main(void)
{
    for (int i = 0; i < 2300000; i++) {
        void **node = malloc(24);
        CHECK(node);
        *node = sink;
        sink = node;
    }
}
C
for flag in -v -d; do
    outcomes=
    for megabytes in 110 140 170 400; do
        rm -f t.pftrace
        (ulimit $flag $((megabytes << 10)) && trace --leaks all -- ./list) || exit 1
        [ -e t.pftrace ] || fail "no trace under ulimit $flag of $megabytes MB: $(head -1 err)"
        scanned=$(report '.processes[0].heap.unreachable_bytes != null')
        $scanned || expect "$("$libtrace" report t.pftrace) $(cat err)" '*more memory than is free*more memory than is free*'
        outcomes+=" $scanned"
    done
    expect "$flag:$outcomes" "$flag: false * true"
done
