#!/bin/bash
# about: The linker compressed the debug sections with zstd. Frames have their lines, or a note says why not.
. "${0%/*}/../case.sh"
cat >app.c <<'C'
#include <stdlib.h>
void *volatile sink;
static inline void add_entry(void) { sink = malloc(88000); }
int main(void) { add_entry(); sink = 0; }
C
cc -O2 -g -Wl,--compress-debug-sections=zstd app.c -o app || fail "it does not build"
trace ./app
expect "$(report '(.top.leaked[0] | .function, .line), .notes[].message')" '@(add_entry 3|main null *zstd*)'
