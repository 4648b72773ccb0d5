# For the scripts here that look at whole stacks.
# shellcheck shell=bash
. "${0%/*}/../case.sh"

# stack_of BYTES: the stack that keeps exactly so much, outermost frame first.
stack_of() {
    "$libtrace" export --format folded --profile leaked t.pftrace | sed -n "s/ $1\$//p"
}

remove_perf_maps() {
    for pid in $(report '.processes[].pid'); do
        rm -f "/tmp/perf-$pid.map"
    done
}
