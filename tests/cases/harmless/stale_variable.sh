#!/bin/bash
# about: LIBTRACE_RECORDING names a file that is gone. There is a trace, or a line that says why not.
. "${0%/*}/../case.sh"
LIBTRACE_OUTPUT=t.pftrace LIBTRACE_RECORDING=$PWD/gone.recording LD_PRELOAD=$library perl -e 1 2>err
[ -e t.pftrace ] || expect "$(cat err)" 'libtrace: *'
