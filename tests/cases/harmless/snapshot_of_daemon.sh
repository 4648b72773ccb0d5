#!/bin/bash
# about: A daemon's first process has exited. Its snapshot says what is live now, not at exit.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <fcntl.h>
#include "tests/cases/case.h"
int main(void)
{
    CHECK(daemon(1, 0) == 0);
    FILE *file = fopen("pid.new", "w");
    CHECK(file && fprintf(file, "%d", getpid()) > 0 && !fclose(file) && !rename("pid.new", "pid"));
    for (int left = 6000; left && access("stop", F_OK); left--)
        usleep(10000);
}
C
trace ./app
await pid
"$libtrace" snapshot "$(cat pid)" -o now.pftrace >out 2>err || fail "no snapshot: $(cat err)"
touch stop
eventually no_recording_is_left
text=$("$libtrace" report --top 0 now.pftrace)
expect "$text" '*live now*2 processes*1 still running*'
[[ $text != *exit* ]] || fail "it speaks of an exit: $text"
