#!/bin/bash
# about: A test suite runs a program and deletes it. The watcher closes the file while the suite goes on, and its frames keep their names.
. "${0%/*}/../case.sh"
compile test_program <<'C'
#include "tests/cases/case.h"
NOINLINE void work(void) { free(sink = malloc(5000)); }
int main(void) { work(); SAY("ready"); CHECK(getchar() == '\n'); }
C
# Without debug data or a stack of its own, nothing makes the watcher read this one.
compile unused.so -shared -fPIC <<<'char table[1 << 20] = {1};'
holds() { find "/proc/$(pgrep -of "libtrace watch $work/")/fd" -lname "$1" 2>/dev/null | grep -q .; }
holds_none() { ! holds "$work/* (deleted)"; }
drive() {
    eventually grep -q ready out
    eventually holds "$work/unused.so"
    echo
    await deleted
    eventually holds_none && touch closed
    echo
}
: >out
# shellcheck disable=SC2016
drive | trace bash -c 'LD_PRELOAD="$LD_PRELOAD $PWD/unused.so" ./test_program &&
    rm test_program unused.so && touch deleted && read -r'
[ -e closed ] || fail "the watcher kept a deleted file open"
expect "$(sql "select count(*) from slice where extract_arg(arg_set_id, 'debug.caller') glob 'work (*'")" '[12]'
