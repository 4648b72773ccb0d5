#!/bin/bash
# about: Where the kernel gives no timer, the report says so, and has the rest.
# except: oldest: --cpu needs glibc 2.35.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/compute.h"
int main(void) { COMPUTE(100); }
C
(ulimit -i 0 && trace --cpu -- ./app) || fail "it did not run"
expect "$(cat err)" '*time:*computing*CPU samples are missing*'
expect "$(report '(.top.cpu | length), .time.running_ns > 90e6')" '0 true'
trace --cpu --unwinder libunwind -- ./app
expect "$(cat err)" '*no CPU samples*'
