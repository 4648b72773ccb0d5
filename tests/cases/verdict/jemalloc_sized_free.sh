#!/bin/bash
# about: A healthy service on jemalloc frees with sdallocx, as folly does. Nothing grows, with the scan or without.
# except: oldest: the machine's allocator needs the machine's glibc.
. "${0%/*}/../case.sh"
compile service -l:libjemalloc.so.2 <<'C'
#include <string.h>
#include "tests/cases/case.h"
void sdallocx(void *block, size_t bytes, int flags);
NOINLINE static void serve_request(size_t bytes)
{
    sdallocx(sink = memset(malloc(bytes), 1, bytes), bytes, 0);
}
int main(void)
{
    for (int turn = 0; turn < 300; turn++) {
        for (int i = 0; i < 2000; i++)
            serve_request(200 + (turn * 2000 + i) % 3000);
        usleep(3000);
    }
}
C
for leaks in auto off; do
    trace --leaks $leaks -- ./service
    expect "$leaks: $(report '[.findings[].kind]|join(",")')" "$leaks: "
    expect "$leaks: $(report '.processes[0].heap | .unseen, .leaked_bytes < 100000')" "$leaks: false true"
done
