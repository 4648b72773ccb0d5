#!/bin/bash
# about: main returns while other threads open, flush and close streams. Forty runs must all end.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/await.h"
static _Atomic int rounds;
static void *flush_forever(void *unused)
{
    for (;; rounds++) {
        FILE *file = fopen("/dev/null", "w");
        fputs("line\n", file);
        fflush(NULL);
        fclose(file);
    }
}
int main(void)
{
    for (int i = 0; i < 4; i++)
        start(flush_forever, NULL);
    AWAIT(rounds > 2000);
}
C
for run in {1..40}; do
    timeout -s KILL "$patience_s" env LIBTRACE_QUIET=1 LD_PRELOAD="$library" ./app ||
        fail "run $run hung at exit"
done
