#!/bin/bash
# about: A filter from before the root kills for one call that only libtrace makes. The program ends as it would.
# needs: strace
. "${0%/*}/../case.sh"
ulimit -c hard
compile launcher -static <<'C'
/* launcher NUMBER COMMAND...: a service manager whose filter kills for that one call */
#include "tests/cases/sandbox.h"
int main(int count, char **words)
{
    CONFINE(KILL(atoi(words[1])), RETURN(SECCOMP_RET_ALLOW));
    return execvp(words[2], words + 2);
}
C
compile app <<'C'
#include "tests/cases/case.h"
static void *work(void *unused) { for (sink = fopen("/dev/null", "r");;) pause(); }
int main(void)
{
    start(work, NULL);
    while (!sink)
        usleep(1000);
    churn(3000);
    return 7;
}
C
number() { echo "SYS_$1" | cc -E -P -include "$root/preload/format/newer_linux.h" - | tail -1; }
calls() { sed -n 's/^[0-9 ]*\([a-z_0-9]*\)(.*/\1/p' "$1" | sort -u; }
traced=(env LD_PRELOAD="$library" LIBTRACE_OUTPUT=t.pftrace LIBTRACE_QUIET=1)
strace -f -o own env ./app
strace -f -b execve -o all -E LD_PRELOAD="$library" -E LIBTRACE_OUTPUT=t.pftrace ./app 2>err
eventually no_recording_is_left
for call in $(comm -13 <(calls own) <(calls all) | grep -vxE 'clone|exit'); do
    ./launcher "$(number "$call")" "${traced[@]}" ./app 2>err
    expect "without $call: $?" "without $call: 7"
    tried=$((${tried:-0} + 1))
done
((tried > 15)) || fail "only $tried calls were tried"

# These cost no more than some detail, wherever in the tree the filter begins.
for call in pidfd_open madvise flock fallocate prctl; do
    calls own | grep -qx $call && continue # From 2.42 on, glibc guards a thread's stack with madvise.
    for way in preload run child; do
        rm -f t.pftrace
        launcher=(./launcher "$(number $call)")
        case $way in
        preload) "${launcher[@]}" "${traced[@]}" ./app ;;
        run) "${launcher[@]}" "$libtrace" run --quiet -o t.pftrace -- ./app ;;
        child) "$libtrace" run --quiet -o t.pftrace -- "${launcher[@]}" ./app ;;
        esac
        expect "$way without $call: $? $(report '.files[].path')" "$way without $call: 7 /dev/null"
    done
done
expect "$(find . -name 'core*')" ''
