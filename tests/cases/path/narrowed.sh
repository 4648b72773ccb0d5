#!/bin/bash
# about: A range and --pid follow one slow request, also from a server whose end had nothing to do with it.
. "${0%/*}/../case.sh"
compile app <"$root/tests/cases/path/slow_request.c"
largest='[.critical_path.parts[] | select(.kind == "calls")][0].function'
trace ./app
expect "$(report "$largest")" main
read -r -a range < <("$libtrace" report t.pftrace | grep -o -e '--from [0-9.]* --to [0-9.]*' | head -1)
expect "$(report "$largest" "${range[@]}")" scan_table
expect "$(report "$largest" --pid "$(report '.processes[1].pid')" "${range[@]}")" scan_table
expect "$(report "$largest" --to "${range[1]}")" main

# This one is too short for the samples of the path, and is followed on the timeline.
trace sh -c 'sleep 0.3; sh -c "sleep 0.02; true"; true'
expect "$(report '[.critical_path.parts[] | select(.kind == "calls" and .program == "sleep")][0].time_ns |
    . > 15e6 and . < 250e6' --pid "$(report '[.processes[] | select(.command // "" | startswith("sh -c sleep 0.02"))][0].pid')")" true
