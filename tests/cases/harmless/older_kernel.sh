#!/bin/bash
# about: Without MADV_POPULATE_WRITE (Linux before 5.14, gVisor) or fallocate (NFS), the recording still grows.
. "${0%/*}/../case.sh"
compile older <<'C'
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include "tests/cases/case.h"
enum { POPULATE_WRITE = 23 };
int main(int count, char **words)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fallocate, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, POPULATE_WRITE, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){8, rules}) == 0);
    return execvp(words[1], words + 1);
}
C
# shellcheck disable=SC2016
./older env LIBTRACE_OUTPUT=t.pftrace LD_PRELOAD="$library" \
    perl -e '-e "/nonexistent/$_" for 1..20000' 2>err
expect "$(report '[.files[] | select(.path | startswith("/nonexistent/"))] | length')" 20000
