#!/bin/bash
# about: A program's debug data is in a .dwp file. Its inlined function is named, or a note says why not.
# needs: dwp
. "${0%/*}/../case.sh"
cat >app.c <<'C'
#include <stdlib.h>
void *volatile sink;
static inline void add_entry(void) { sink = malloc(88000); }
int main(void) { add_entry(); sink = 0; }
C
cc -O2 -gdwarf-4 -gsplit-dwarf -c app.c || fail "it does not compile"
cc app.o -o app || fail "it does not link"
trace ./app
expect "$(report '.top.leaked[0].function, (.notes | length)')" 'add_entry 0'
dwp -e app || fail "dwp failed"
rm app.dwo
trace ./app
expect "$(report '.top.leaked[0].function, .notes[].message')" '@(add_entry|main *.dwp file*)'
