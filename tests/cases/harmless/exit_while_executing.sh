#!/bin/bash
# about: One thread exits while another executes a program. Whichever wins, the status is 0.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/case.h"
static volatile int started;
static void *replace(void *unused) { started = 1; execl("/bin/true", "true", NULL); abort(); }
int main(int count, char **words)
{
    for (start(replace, NULL); !started;)
        continue;
    for (volatile int left = atoi(words[1]); left; left--)
        continue;
}
C
for delay in {0..80000..1000}; do
    LIBTRACE_QUIET=1 LIBTRACE_OUTPUT=t.pftrace LD_PRELOAD=$library ./app "$delay" ||
        fail "status $? after a delay of $delay"
done
eventually no_recording_is_left
