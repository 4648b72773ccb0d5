#!/bin/bash
# about: After 100,000 allocations, 20 small blocks are lost. They are counted though none has a stack,
# and the gate fails. With suppressions it cannot judge them.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/case.h"
NOINLINE static void lose(void) { for (int i = 0; i < 20; i++) sink = calloc(1, 100); sink = NULL; }
int main(void)
{
    for (int i = 0; i < 100000; i++)
        free(sink = malloc(24 + i % 200));
    lose();
}
C
gate() {
    "$libtrace" report --fail-on "$@" t.pftrace >out 2>err
    echo "$? $(<err)"
}
trace --exact -- ./app
expect "$(gate leak) $(report '.processes[0].heap.unreachable_bytes')" '1 *lose*2000'

# At this interval, a sample falls on those blocks once in 500,000 runs.
trace --sample-interval 1G -- ./app
expect "$(report '.processes[0].heap | .unreachable_bytes, .unreachable_blocks')" '2080 20'
expect "$(report '.findings[] | .kind, .function, .bytes')" 'leak null 2080'
expect "$(gate leak)" '1 *in 20 blocks*--exact names them'
expect "$(gate any)" '1 *'
echo 'leak:lose' >known
expect "$(gate leak --suppressions known)" '2 *cannot pass*no suppression*'
expect "$(gate any --suppressions known)" '0 *leaves out*no suppression*'
