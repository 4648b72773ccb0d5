#!/bin/bash
# about: With --leaks all, each usual way to end by a signal gives the untraced status and the leak.
# Where a scan is impossible, the status is still right, and the report says so.
# needs: unshare
. "${0%/*}/../case.sh"
compile server <<'C'
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include "tests/cases/await.h"
NOINLINE void load_certificate(void) { sink = calloc(1, 70000), sink = NULL; }
NOINLINE void wipe_stack(void) { explicit_bzero((char[40000]){0}, 40000); }
static void clean_up(int number) { signal(number, SIG_DFL), raise(number); }
static void again(int number) { raise(number); }
static void *give_up(UNUSED void *arg) { kill(getpid(), SIGTERM), abort(); }
static void *allocate(UNUSED void *arg) { for (;;) churn(100); }
static void allow_tgkill_only_for(pid_t pid)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_tgkill, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, pid, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, code}) == 0);
}
#define IS(way) (strcmp(words[1], way) == 0)
int main(UNUSED int count, char **words)
{
    signal(SIGHUP, SIG_DFL), signal(SIGINT, SIG_DFL);
    int status;
    if (IS("sandboxed_child"))
        allow_tgkill_only_for(getpid());
    pid_t child = IS("forked") || IS("sandboxed_child") ? fork() : 0;
    if (child)
        return waitpid(child, &status, 0), WIFSIGNALED(status) ? WTERMSIG(status) : 99;
    load_certificate();
    churn(100); /* so that no register keeps the pointer */
    wipe_stack();
    if (IS("handler"))
        signal(SIGINT, clean_up), raise(SIGINT);
    if (IS("once"))
        sysv_signal(SIGHUP, again), raise(SIGHUP);
    if (IS("thread"))
        join(start(give_up, NULL));
    for (int i = 0; IS("busy") && i < 3; i++)
        start(allocate, NULL);
    if (IS("vforked") && !(child = vfork()))
        signal(SIGTERM, SIG_DFL), kill(getpid(), SIGTERM), _exit(99);
    if (IS("vforked"))
        CHECK(waitpid(child, &status, 0) == child && status == SIGTERM);
    if (IS("sandbox"))
        allow_tgkill_only_for(0);
    if (IS("stuck")) {
        sem_t never;
        sem_init(&never, 0, 0);
        dprintf(1, "%d\n", getpid());
        sem_wait(&never);
    }
    kill(getpid(), SIGTERM);
    return 7;
}
C
lost() { report '.findings[] | select(.kind == "leak") | .function, .bytes'; }

# ends WAY STATUS [WRAPPER...]
ends() {
    rm -f t.pftrace
    ("${@:3}" env LIBTRACE_LEAKS=all LIBTRACE_OUTPUT=t.pftrace "LD_PRELOAD=$library" ./server "$1"; exit) 2>err
    expect "$1: status $?" "$1: status $2"
}

for way in handler:130 once:129 thread:143 busy:143 forked:15 vforked:143; do
    ends "${way%:*}" "${way#*:}"
    expect "$way: $(lost)" "$way: load_certificate 70000"
    eventually no_recording_is_left
done

# Pid 1 ignores a signal that has no handler.
ends plain 7 unshare --map-root-user --pid --fork --mount-proc
expect "$(lost)" 'load_certificate 70000'

ends sandboxed_child 15
eventually no_recording_is_left

ends sandbox 143
await t.pftrace
expect "$(report '.unchecked[].reason')" 'it was killed, or*'

# Our handlers cannot post a semaphore, so they must not hide that nothing will.
is_deadlocked() {
    "$libtrace" snapshot $! -o t.pftrace 2>err && [[ $(report '.findings[0].kind') == deadlock ]]
}
"$libtrace" run --leaks all -o end.pftrace ./server stuck >out 2>end.err &
eventually test -s out
eventually is_deadlocked
kill $!
wait $!
expect "status $?" 'status 143'
mv end.pftrace t.pftrace
expect "$(report '.findings[].kind')" 'deadlock leak'
