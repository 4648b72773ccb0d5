#!/bin/bash
# about: Another program replaces a library that has no build-id, before the traced one has used it.
# truth: The watcher holds the old file, or root gets it through the mapping. With neither, the user is told so, and gets no name of the new file.
# needs: root
. "${0%/*}/../case.sh"
cat >plugin.c <<'C'
#include "tests/cases/case.h"
NOINLINE static void NAME(void) { CHECK(sink = malloc(81000)); }
void run(void) { NAME(); sink = sink; }
C
compile wanted.so -shared -fPIC -DNAME=wanted -Wl,--build-id=none <plugin.c
compile other.so -shared -fPIC -DNAME=decoys -Wl,--build-id=none <plugin.c
cp wanted.so lib.so
compile app -x none "$work/lib.so" <<'C'
#include "tests/cases/case.h"
void run(void);
int main(void) { SAY("ready"); CHECK(getchar() == EOF); run(); }
C
cp "$libtrace" "$library" .
holds_library() { find "/proc/$1/fd" -lname "$work/lib.so" | grep -q .; }
replace() {
    eventually grep -q ready out
    [ "$1" = lasting ] && eventually holds_library "$(pgrep -f "libtrace watch $work/")"
    cp other.so new.so && mv new.so lib.so
}
# The watcher holds no spare file on a mount that the program might want to remove.
run_as() {
    rm -f t.pftrace && : >out && cp wanted.so lib.so
    # shellcheck disable=SC2016
    replace "$2" | unshare --mount sh -c '[ $0 = lasting ] || { mount --bind "$PWD" "$PWD" && cd /; }; exec "$@"' "$2" \
        setpriv --reuid "$1" --regid "$1" --clear-groups "$work/libtrace" run -o "$work/t.pftrace" "$work/app" >out 2>err
    report '.top.leaked[0].stack[0], (.notes[] | select(.kind == "symbols").message)'
}
expect "$(run_as 65534 lasting)" wanted
expect "$(run_as 0 passing)" wanted
expect "$(run_as 65534 passing)" "lib.so+0x* *lib.so has been replaced since it was loaded*"
