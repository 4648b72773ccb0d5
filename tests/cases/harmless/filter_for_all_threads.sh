#!/bin/bash
# about: One thread confines all the others while they are busy in hooks that make system calls.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/await.h"
#include "tests/cases/sandbox.h"
static _Atomic int rounds[4];
static void *look(void *own) { for (;; ++*(_Atomic int *)own) access("/", F_OK); }
static void let_each_work(void)
{
    for (int i = 0; i < 4; i++) {
        int enough = rounds[i] + 1000;
        AWAIT(rounds[i] >= enough);
    }
}
int main(void)
{
    struct sock_filter rules[] = {LOAD(nr), KILL(SYS_rt_sigprocmask),
                                  RETURN(SECCOMP_RET_ALLOW)};
    for (int i = 0; i < 4; i++)
        start(look, &rounds[i]);
    let_each_work(); /* libc sets the mask of a thread that starts */
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                  &(struct sock_fprog){sizeof rules / sizeof *rules, rules}) == 0);
    let_each_work();
}
C
for _ in {1..20}; do
    trace --quiet --buffer-size 64K ./app
done
