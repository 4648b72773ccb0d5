# What the script cases share. Each takes the build folder, and exits 0 only if the result is right.
# shellcheck shell=bash disable=SC2034
set -u
root=$(realpath "${BASH_SOURCE[0]%/*}/../..")
libtrace=$(realpath "$1")/libtrace library=$(realpath "$1")/libtrace.so work=$(mktemp -d)
trap 'cd /; rm -rf "$work"' EXIT
chmod 1777 "$work" && mkdir -m 1777 "$work/recordings" && cd "$work" || exit 2
export LIBTRACE_RECORDING_DIR=$work/recordings

# Only ever reached by a hang.
patience_s=60

fail() {
    echo "$*"
    exit 1
}

# expect GOT PATTERN
expect() {
    # shellcheck disable=SC2053
    [[ $1 == $2 ]] || fail "got '${1//$'\n'/ }', not '${2//$'\n'/ }'"
}

# compile NAME [FLAGS] < SOURCE
compile() {
    cc -O2 -g -pthread -D_GNU_SOURCE -I"$root" -x c - -o "$@" || fail "$1 does not compile"
}

# trace [FLAGS --] COMMAND...; what it prints goes to the files out and err.
trace() {
    "$libtrace" run -o t.pftrace "$@" >out 2>err || fail "the traced run failed: $(tail -1 err)"
}

# report FILTER [FLAGS]
report() {
    "$libtrace" report --json "${@:2}" t.pftrace 2>&1 | jq -r "$1" 2>&1 | paste -sd' '
}

# sql QUERY
sql() {
    "$root/scripts/perfetto-sql" t.pftrace "$1" 2>&1 | tr '\t' ' ' | paste -sd';'
}

# eventually COMMAND...
eventually() {
    local deadline=$((SECONDS + patience_s))
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*"
        sleep 0.02
    done
}

# await FILE
await() {
    eventually test -e "$1"
}

# Prints the pid of the watcher of this case's recording.
watcher_pid() {
    pgrep -f "libtrace watch $work/"
}

watcher_is_idle() {
    pgrep --runstates S -f "libtrace watch $work/" >/dev/null
}

# Every trace is final once this holds.
no_recording_is_left() {
    [ -z "$(ls "$work/recordings")" ]
}
