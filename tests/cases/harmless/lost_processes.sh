#!/bin/bash
# about: Processes that find no room in the recording are counted once.
. "${0%/*}/../case.sh"
prlimit --fsize=1500000 "$libtrace" run -o t.pftrace -- \
    perl -MPOSIX -e 'for (1..600) { fork or POSIX::_exit(0); wait }' 2>err
lost=$(report '.notes[].message' | grep -o '[0-9,]* processes were not recorded' | tr -dc 0-9)
expect $(($(report '.processes | length') + ${lost:-0})) 601
