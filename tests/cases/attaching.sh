# What the cases that attach share, with serving.h at the other end.
# shellcheck shell=bash source=tests/cases/case.sh
. "${BASH_SOURCE[0]%/*}/case.sh"
chmod 777 . # so that a server of another user can remove our files
trap 'mkdir -p "$work/enough"; jobs -p | xargs -r kill -KILL 2>/dev/null; wait; cd /; rm -rf "$work"' EXIT

if [ "$(uname -m)" != x86_64 ]; then
    "$libtrace" attach $$ 2>err
    expect "$? $(cat err)" '2 libtrace: attaching works only on x86-64*'
    exit 0
fi

# serve COMMAND...
serve() {
    rm -rf ready enough
    "$@" >out 2>&1 &
    server=$!
    await ready
}

stop_serving() {
    mkdir enough
    wait $server || fail "the server was disturbed: $(cat out)"
}

# rounds COUNT: returns when the server has made so many more.
rounds() {
    ln -s "$1" rounds
    eventually test ! -L rounds
}

has_attached() {
    kill -0 $tracer 2>/dev/null || grep -q 'attached to' err || fail "it did not attach: $(cat err)"
    grep -q 'attached to' err
}

# attach [FLAGS]: returns once it records.
attach() {
    : >err
    "$libtrace" attach -o t.pftrace "$@" "${target:-$server}" 2>err &
    tracer=$!
    eventually has_attached
}

detach() {
    kill -INT $tracer
    wait $tracer || fail "attach failed: $(cat err)"
}

# record ROUNDS [FLAGS]
record() {
    attach "${@:2}"
    rounds "$1"
    detach
}

# Prints the kind and function of each finding. A busy machine can stall any loop.
findings() {
    report '[.findings[] | select(.kind != "stall") | .kind + " " + .function] | sort | join(", ")'
}

# refused PATTERN [COMMAND...]: the command, before libtrace, may change the user.
refused() {
    "${@:2}" "$libtrace" attach --for 1ms -o refused.pftrace "${target:-$server}" 2>err
    expect "$? $(wc -l <err) $(cat err)" "2 1 libtrace: cannot attach to ${target:-$server}: $1"
    [ ! -e refused.pftrace ] || fail "a refusal left a trace"
}

# After a refusal.
untouched() {
    grep -q memfd /proc/$server/maps && fail "it was touched after: $(cat err)"
    stop_serving
}
