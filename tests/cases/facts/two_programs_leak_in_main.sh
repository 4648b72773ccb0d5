#!/bin/bash
# about: Two programs each lose a block in their own main. These are two faults; two runs of one program are one.
. "${0%/*}/../case.sh"
compile pack <<'C'
#include "tests/cases/case.h"
int main(void) { sink = calloc(1, 300000), sink = NULL, churn(100); }
C
compile upload <<'C'
#include "tests/cases/case.h"
int main(void) { sink = calloc(1, 70000), sink = NULL, churn(100); }
C
trace --leaks all -- sh -c './pack; ./upload; ./pack; true'
expect "$(report '[.findings[] | select(.kind == "leak" and .bytes >= 70000) | .bytes] | sort[]')" '70000 300000'
