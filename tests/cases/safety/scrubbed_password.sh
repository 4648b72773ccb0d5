#!/bin/bash
# about: A client blanks the password in its arguments, as mysql does, so that ps does not show it. Nor does a file that all can read.
. "${0%/*}/../case.sh"
umask 022
compile client <<'C'
#include <string.h>
#include "tests/cases/case.h"
int main(int count, char **words) { memset(words[1] + 2, 'x', strlen(words[1]) - 2); }
C
trace -- ./client -pHUNTER2
expect "$(stat -c %a t.pftrace)" 600
