#!/bin/bash
# about: bubblewrap runs a short program from a path, and with a pid and a /proc, that only the sandbox has.
# needs: bwrap
. "${0%/*}/../case.sh"
mkdir image
compile image/app -Wl,--build-id=none <<'C'
#include "tests/cases/case.h"
NOINLINE static void serve(void) { CHECK(sink = malloc(83000)); }
int main(void) { serve(); }
C
trace -- bwrap --ro-bind / / --tmpfs /mnt --ro-bind image /mnt/image --bind "$work" "$work" \
    --unshare-pid --proc /proc /mnt/image/app
expect "$(report '.top.leaked[0].function, (.notes[] | select(.kind == "symbols").message)')" serve
