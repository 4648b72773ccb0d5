#!/bin/bash
# about: One of a suite's short test programs loses 24 B. With --leaks all, the gate catches it.
# needs: perl
. "${0%/*}/../case.sh"
compile check <<'C'
#include "tests/cases/case.h"
NOINLINE void load_fixture(int forget) { sink = malloc(24); if (!forget) free(sink); sink = NULL; }
int main(int count, char **words) { load_fixture(atoi(words[1]) == 7); }
C
# shellcheck disable=SC2016
trace --leaks all -- perl -e 'system "./check", $_ for 1..20'
expect "$(report '.findings[] | select(.kind == "leak" and .function == "load_fixture") | .bytes')" 24
"$libtrace" report --fail-on leak t.pftrace >/dev/null 2>&1
expect $? 1
