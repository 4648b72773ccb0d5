#!/bin/bash
# about: A scan that does not fit under ulimit -v or -d is given up, the report says so, and the trace is still written.
# note: The limits run from one under which it fails on the way, to one that is enough.
. "${0%/*}/../case.sh"
compile list <<'C'
#include "tests/cases/case.h"
int main(void)
{
    /* A heap of nothing but pointers needs the most. */
    for (int i = 0; i < 200000; i++) {
        void **node = malloc(100 * sizeof *node);
        CHECK(node);
        for (int j = 0; j < 100; j++)
            node[j] = sink;
        sink = node;
    }
}
C
for flag in -v -d; do
    outcomes=
    for megabytes in 64 80 100 400; do
        rm -f t.pftrace
        (ulimit -S $flag $((megabytes << 10)) &&
            trace --leaks all -- bash -c "ulimit -S $flag hard && exec ./list") || exit 1
        [ -e t.pftrace ] || fail "no trace under ulimit $flag of $megabytes MB: $(head -1 err)"
        scanned=$(report '.processes[-1].heap.unreachable_bytes != null')
        $scanned || expect "$("$libtrace" report t.pftrace) $(cat err)" '*more memory than is free*more memory than is free*'
        outcomes+=" $scanned"
    done
    expect "$flag:$outcomes" "$flag: false * true"
done
