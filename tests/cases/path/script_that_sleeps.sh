#!/bin/bash
# about: A script works for 0.2 s, and spends 4 s in eight short runs of sleep. Its time: line names the sleep.
. "${0%/*}/../case.sh"
echo '#include "tests/cases/compute.h"
int main(void) { COMPUTE(100); }' | compile step
cat >deploy <<'SH'
./step
for attempt in 1 2 3 4 5 6 7 8; do sleep 0.5; done
./step
SH
trace sh deploy
expect "$(grep 'time:' err)" '*sleep*'
