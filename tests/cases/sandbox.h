/* Seccomp filters for the cases. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tests/cases/case.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define WHEN(value, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), RETURN(action)
#define ALLOW(value) WHEN(value, SECCOMP_RET_ALLOW)
#define KILL(value) WHEN(value, SECCOMP_RET_KILL_PROCESS)

#define CONFINE(...)                                                       \
    do {                                                                   \
        struct sock_filter rules[] = {LOAD(nr), __VA_ARGS__};              \
        struct sock_fprog program = {sizeof rules / sizeof *rules, rules}; \
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);                \
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);  \
    } while (0)
