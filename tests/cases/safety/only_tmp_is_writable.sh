#!/bin/bash
# about: A container lets a program write only in /tmp, and starts it there. It is traced all the same.
# needs: root unshare
. "${0%/*}/../case.sh"
# The other glibcs may lie in the /tmp that this hides.
CASE_FLAGS='' compile app <<'C'
#include "tests/cases/case.h"
NOINLINE void read_config(void) { sink = calloc(1, 70000), sink = NULL; }
int main(void) { read_config(), churn(100); }
C
mkdir tmp && cp app "$libtrace" "$library" tmp
env -u LIBTRACE_RECORDING_DIR -u TMPDIR unshare --mount sh -ec '
    mount --bind tmp /tmp
    mount -t tmpfs -o ro none /var/tmp
    mount -t tmpfs -o ro none /dev/shm
    cd /tmp
    LD_PRELOAD=/tmp/libtrace.so LIBTRACE_OUTPUT=/tmp/t.pftrace ./app' 2>err || fail "the run failed: $(tail -1 err)"
mv tmp/t.pftrace . 2>/dev/null || fail "no trace: $(head -1 err)"
expect "$(report '.findings[] | .kind, .function')" 'leak read_config'
