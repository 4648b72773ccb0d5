#!/bin/bash
# about: Under ulimit -u the watcher can start only some of its threads and jobs, or none. It then does the work itself.
# needs: root setpriv prlimit
. "${0%/*}/../case.sh"
compile app <<'C'
#include "preload/libtrace.h"
#include "tests/cases/case.h"
NOINLINE void forget(void) { sink = malloc(100000); sink = NULL; }
int main(void)
{
    for (int i = 0; i < 20; i++)
        forget();
    CHECK(libtrace_save(LIBTRACE_SUMMARY, "summary.txt") == 0);
}
C
cp "$libtrace" "$library" .
user=$((2000000 + $$)) # has no other process
# Starting the watcher takes three at once.
for most in 3 4 5 6; do
    rm -f t.pftrace summary.txt
    setpriv --reuid $((user += 5000000)) --regid 65534 --clear-groups prlimit --nproc=$most \
        env LD_PRELOAD="$work/libtrace.so" LIBTRACE_OUTPUT=t.pftrace ./app 2>err ||
        fail "with $most: $(cat err)"
    expect "$most: $(report '.findings[0] | .kind, .function') $(cat summary.txt)" "$most: leak forget *heap:*"
done
