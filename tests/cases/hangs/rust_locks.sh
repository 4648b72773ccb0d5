#!/bin/bash
# about: Rust's Mutex and RwLock wait on futexes, and their holders get the blame. Its other waits are idle.
# needs: rustc
# slow: it compiles Rust four times.
. "${0%/*}/hang.bash"
build() {
    rustc --edition 2021 "$@" -o app "$root/tests/cases/hangs/programs/locks.rs" || fail "it does not compile"
}

stays_idle() {
    for mode in pool idle; do
        trace ./app $mode
        expect "$* $mode $(report '[.findings[] | select(.kind == "contention")] | length')" "$* $mode 0"
    done
}

for flags in -g '-O -g' -O; do
    # shellcheck disable=SC2086
    build $flags
    for holder in close_books audit_books rebuild_routes export_routes; do
        trace ./app $holder
        expect "$flags $(report '.findings[0] | .kind, .function')" "$flags contention locks::$holder"
    done
    expect "$(sql "select distinct name from slice where category = 'lock' and dur > 0")" futex
    stays_idle "$flags"
done
launch ./app deadlock
hangs deadlock locks::transfer '*wants locks::LEDGER*'

build -O -C strip=symbols
trace ./app close_books
expect "$(report '.findings[0].kind')" contention
stays_idle stripped
