#!/bin/bash
# about: A stripped program's row is its function's start. The first screen says how to get its name, until it has one.
. "${0%/*}/../case.sh"
compile full <<'C'
#include "tests/cases/compute.h"
NOINLINE void encode(void)
{
    COMPUTE(100);
}
int main(void)
{
    encode();
}
C
mkdir debug && cp full debug/app && strip full -o app
trace --cpu -- ./app
expect "$(report '.top.cpu[0].function')" "app+0x$(nm full | sed -n 's/^0*\(.*\) T encode$/\1/p')"
expect "$(cat err)" '*app is stripped*libtrace symbolize*'
expect "$("$libtrace" report --top 0 t.pftrace)" '*app is stripped*'
expect "$("$libtrace" report --debug-dir debug t.pftrace)" '!(*stripped*)'
expect "$(report '.top.cpu[0].function' --debug-dir debug)" encode
