#!/bin/bash
# about: Where the path leads out of the trace, it says so, and names nobody.
. "${0%/*}/../case.sh"
trace sh -c 'env -u LD_PRELOAD sleep 0.4; true'
expect "$(report '.critical_path.parts[0] | .program, .kind')" 'sleep unknown'

trace sh -c 'echo >started; cat' < <(await started && sleep 0.4 && echo)
expect "$(report '[.critical_path.parts[] | select(.program == "cat" and .kind == "calls")][0] |
    .call, .unexplained_ns > 0.9 * .time_ns')" 'read true'
expect "$(grep 'path:' err)" '*cat, in read*(waker unknown)*'

# Who let go of a file lock is not recorded.
trace sh -c 'flock lock sh -c "echo; sleep 1" | { read -r _; flock lock true; }'
expect "$(report '[.critical_path.parts[] | select(.call == "flock" and .kind == "calls")][0] |
    .unexplained_ns > 0.9 * .time_ns')" true

trace --events heap,io -- sleep 0.1
expect "$(report .critical_path)" null
