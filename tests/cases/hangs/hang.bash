# For scripts whose programs hang. They all run at once, and are judged by snapshots.
# shellcheck shell=bash
. "${BASH_SOURCE[0]%/*}/../case.sh"
declare -A pids

end_all() {
    local pid
    for pid in "${pids[@]}"; do
        kill -KILL -- "-$pid"
    done
    wait
    eventually no_recording_is_left
} 2>/dev/null
trap 'end_all; cd /; rm -rf "$work"' EXIT

# launch PROGRAM MODE...
launch() {
    local mode
    for mode in "${@:2}"; do
        LD_PRELOAD=$library LIBTRACE_OUTPUT=$mode.pftrace LIBTRACE_QUIET=1 setsid "$1" "$mode" &
        pids[$mode]=$!
    done
}

snapshot_has() {
    "$libtrace" snapshot --leaks off -o t.pftrace "${pids[$1]}" >/dev/null 2>&1 &&
        [ "$(report "$2")" = true ]
}

deadlocks='[.findings[] | select(.kind == "deadlock")]'

# hangs MODE FUNCTION MESSAGE; the last two are patterns.
hangs() {
    eventually snapshot_has "$1" "$deadlocks | length > 0"
    expect "$1 $(report "$deadlocks | length, .[0].function, .[0].message")" "$1 1 $2 $3"
}

# is_healthy MODE...; each has a thread that has waited for longer than any rule asks.
is_healthy() {
    local mode
    for mode; do
        eventually snapshot_has "$mode" '[.blocked[].wait_ns] | max > 1.3e9'
        expect "$mode $(report "$deadlocks | map(.message)")" "$mode \[\]"
    done
}
