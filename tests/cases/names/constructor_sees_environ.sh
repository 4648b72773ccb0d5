#!/bin/bash
# about: A library's constructor gets `environ` as its third argument, and what it starts joins the trace.
# note: libbsd's setproctitle saves the environment before it overwrites it only if the two are the same.
. "${0%/*}/../case.sh"
compile libearly.so -shared -fPIC <<'C'
#include "tests/cases/case.h"
__attribute__((constructor)) static void prepare(int count, char **words, char **environment)
{
    CHECK(environment == environ);
    CHECK(system("exec sleep 0") == 0);
    execlp("true", "true", NULL);
}
C
echo 'int main(void) { return 1; }' | compile app -Wl,--no-as-needed,-rpath,"$PWD" -L. -learly
LD_PRELOAD="$library" LIBTRACE_OUTPUT=t.pftrace ./app 2>err || fail "$(cat err)"
eventually no_recording_is_left
expect "$(report '[.processes[].name] | sort[]')" 'app sh sleep true'
