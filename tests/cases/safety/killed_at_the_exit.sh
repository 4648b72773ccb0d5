#!/bin/bash
# about: The watcher, or only its job, is killed while the root waits for its scan or its trace, as for memory. The root ends as it would, with a whole trace.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <fcntl.h>
#include <string.h>
#include "tests/cases/case.h"
int main(void)
{
    static void *volatile table[200];
    for (int i = 0; i < 200; i++)
        table[i] = memset(malloc(1 << 20), 1, 1 << 20);
    int fd = open("/dev/null", O_WRONLY);
    for (int i = 0; i < 200000; i++)
        CHECK(write(fd, "x", 1) == 1);
    SAY("ready");
    CHECK(getchar() == '\n');
    return 3;
}
C
# kill_during JOB VICTIM: the first job is the scan, and the second the conversion.
kill_during() {
    eventually grep -q ready out
    local watcher job last='' seen=0
    watcher=$(pgrep -f "libtrace watch $work/")
    expect "$(cat "/proc/$watcher/oom_score_adj")" 1000 >&2 && touch volunteered
    echo
    while ((seen < $1)) && [ -e "/proc/$watcher/fd/3" ]; do
        read -r job _ <"/proc/$watcher/task/$watcher/children"
        [ -z "$job" ] || [ "$job" = "$last" ] || last=$job seen=$((seen + 1))
    done 2>/dev/null
    ((seen < $1)) || kill -KILL "${!2}"
}
for moment in '1 watcher' '1 job' '2 watcher' '2 job'; do
    rm -f t.pftrace && : >out
    # shellcheck disable=SC2086
    kill_during $moment | LD_PRELOAD=$library LIBTRACE_OUTPUT=t.pftrace LIBTRACE_LEAKS=all \
        LIBTRACE_MIN_WAIT_TIME=0 ./app >out 2>err
    expect "$moment: $? $(grep -c 'does not answer' err)" "$moment: 3 0"
    expect "$moment: $(report '.partial, (.files[] | select(.path == "/dev/null") | .writes)')" \
        "$moment: false 200000"
    eventually no_recording_is_left
    eventually eval '! ls .libtrace-*.tmp 2>/dev/null'
    [ -e volunteered ] || fail "the watcher is not first in line for the kernel"
done
