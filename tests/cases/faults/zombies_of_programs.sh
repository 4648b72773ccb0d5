#!/bin/bash
# about: Children that run a program stay zombies too, and show while their parent still runs.
. "${0%/*}/../case.sh"
compile daemon <<'C'
#include <spawn.h>
#include "tests/cases/case.h"
NOINLINE void spawn_hook(void) { CHECK(!posix_spawnp(NULL, "true", NULL, NULL, (char *[]){"true", NULL}, environ)); }
NOINLINE void fork_hook(void) { if (!fork()) _exit(execlp("true", "true", NULL)); }
int main(void)
{
    for (int i = 0; i < 10; i++, usleep(20000))
        spawn_hook(), fork_hook();
    while (!access("go", F_OK))
        usleep(20000);
}
C
touch go
LIBTRACE_QUIET=1 LIBTRACE_OUTPUT=end.pftrace LD_PRELOAD=$library ./daemon &
daemon=$!
shows_all() {
    "$libtrace" snapshot $daemon -o t.pftrace 2>err &&
        [ "$(report '[.findings[] | "\(.kind) \(.function) \(.count)"] | sort[]')" = \
            'unreaped fork_hook 10 unreaped spawn_hook 10' ]
}
eventually shows_all
rm go
wait $daemon
