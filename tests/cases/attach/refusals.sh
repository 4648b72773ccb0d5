#!/bin/bash
# Each refusal names its cause and the way out, and leaves the program untouched.
# needs: root setpriv musl-gcc strace unshare nsenter
. "${0%/*}/../attaching.sh"
compile server <<'C'
#include <signal.h>
#include "tests/cases/serving.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
static void forbid(int number)
{
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1),
                                  BPF_STMT(BPF_RET, SECCOMP_RET_KILL), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}) == 0);
}
NOINLINE void job(void) { sink = malloc(50000), free(sink); }
static void serve(int unused)
{
    for (be_ready(); serving(); poll(NULL, 0, 5))
        job();
}
int main(int count, char **words)
{
    const char *mode = count > 1 ? words[1] : "";
    if (!strcmp(mode, "private"))
        prctl(PR_SET_DUMPABLE, 0);
    if (!strcmp(mode, "no-opening"))
        forbid(SYS_openat);
    if (!strcmp(mode, "no-advice"))
        forbid(SYS_madvise), forbid(SYS_getrusage);
    signal(SIGUSR1, serve);
    !strcmp(mode, "in-handler") ? raise(SIGUSR1) : (serve(0), 0);
}
C
nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)

"$libtrace" attach 4194304 2>err
expect "$? $(cat err)" '2 libtrace: there is no process 4194304'
"$libtrace" attach --for soon $$ 2>err
expect "$? $(cat err)" '2 libtrace: --for accepts *'

serve ./server
"$libtrace" attach -o missing/t.pftrace $server 2>err
expect "$? $(cat err)" '2 libtrace: cannot write *'
refused 'it runs as another user*sudo' "${nobody[@]}"
refused 'we lack the capability CAP_SYS_PTRACE*' setpriv --bounding-set=-sys_ptrace
kill -STOP $server
eventually grep -q 'T (stopped)' /proc/$server/status
refused 'it is stopped*SIGCONT*'
kill -CONT $server
strace -o /dev/null -q -p $server &
eventually grep -q "TracerPid:.$!" /proc/$server/status
refused "process $! is debugging it*"
kill $!
wait $!
untouched

serve "${nobody[@]}" ./server private
refused '*with sudo*' "${nobody[@]}"
untouched

serve unshare --time --boottime 1000 --fork --kill-child ./server
target=$(pgrep -P $server)
refused 'its clocks are set apart*nsenter*'
nsenter --time -t "$target" "$libtrace" attach --for 1ms -o t.pftrace "$target" 2>err || fail "$(cat err)"
expect "$(report '.duration_ns < 1e11')" true
target=
stop_serving

serve ./server no-opening
refused 'its seccomp filter would kill it for openat*libtrace run*'
untouched

serve ./server no-advice
refused 'it has a seccomp filter that we cannot read*' setpriv --bounding-set=-sys_admin
record 5
expect "$(report '.top.allocated[0].function')" job
stop_serving

serve env LD_PRELOAD="$library" LIBTRACE_OUTPUT=run.pftrace ./server
refused 'it was started with libtrace*snapshot*'
untouched

serve ./server in-handler
refused 'no thread came to a safe point*'
untouched

echo '#include <sys/stat.h>
#include <unistd.h>
int main(void) { for (mkdir("ready", 0777); access("enough", F_OK);) usleep(5000); }' >bare.c
gcc -static bare.c -o static || fail "no static program"
musl-gcc bare.c -o musl || fail "no program for musl"
serve ./static
refused 'it is statically linked*'
untouched
serve ./musl
refused 'it is linked with musl*'
untouched
