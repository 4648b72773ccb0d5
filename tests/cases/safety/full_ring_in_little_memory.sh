#!/bin/bash
# about: A full ring is converted whole in 32 MB, or in 48 if it is all FLOP counts. With less, the timeline goes and the totals stay.
# note: ulimit -d counts all the memory that the kernel could not reclaim, and more.
. "${0%/*}/../case.sh"
compile fill <<'C'
#include <fcntl.h>
#include "preload/libtrace.h"
#include "tests/cases/case.h"
int main(int count, char **words)
{
    int fd = open("/dev/null", O_WRONLY);
    for (int i = 0; i < 350000; i++) {
        if (*words[1] == 'w') {
            CHECK(write(fd, "x", 1) == 1 && write(fd, "y", 1) == 1);
        } else if (*words[1] == 'h') {
            free(sink = malloc(5000 + i % 50000));
        } else if (*words[1] == 'f') {
            LIBTRACE_FLOPS("outer", 2);
            {
                LIBTRACE_FLOPS("inner", 1);
            }
        } else {
            libtrace_event_begin(1 + i % 3, "work", "step", libtrace_now());
            libtrace_event_end(1 + i % 3, libtrace_now());
        }
    }
}
C
# recover_in KILOBYTES
recover_in() {
    (ulimit -d "$1" && "$libtrace" recover kept -o t.pftrace 2>err) || fail "$kind in $1 KB: $(cat err)"
}
for entry in flops:48 heap:32 given:32 writes:32; do
    kind=${entry%:*}
    trace --min-wait-time 0 -- sh -c "ln -f recordings/* kept && exec ./fill $kind"
    lost=$(report .lost.timeline_events)
    ((lost > 0)) || fail "$kind did not fill the ring"
    recover_in $((${entry#*:} * 1024))
    expect "$kind: $(report .lost.timeline_events) $(grep -c 'lack of memory' err)" "$kind: $lost 0"
    if [[ $kind == flops ]]; then
        recover_in 32768
        expect "$(report '[.zones[].flops] | add')" 1050000
    fi
done
for kilobytes in 10000 6000 3000; do
    recover_in $kilobytes
    expect "$(cat err)" '*for lack of memory, the*timeline was left out*'
    expect "$("$libtrace" report t.pftrace)" '*for lack of memory, the*timeline was left out*'
    expect "$(report '.partial, (.files[] | select(.path == "/dev/null") | .writes)')" 'false 700000'
    expect "$(find . -name '*.tmp')" ''
done
