// about: A launcher allows only what the loader and a small program need, and then executes that program.
// exit: 0
// leak: leak_after_exec 20000
// except: aarch64: qemu-user refuses seccomp filters.
#include "tests/cases/sandbox.h"

NOINLINE void leak_after_exec(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        churn(1000);
        leak_after_exec();
        SAY("started inside the sandbox");
        return 0;
    }
    CONFINE(
#ifdef __x86_64__
        ALLOW(SYS_access), ALLOW(SYS_arch_prctl),
#endif
#if !__GLIBC_PREREQ(2, 34) /* for the older loader, and for libpthread's start */
#ifdef __x86_64__
        ALLOW(SYS_stat),
#endif
        ALLOW(SYS_lseek), ALLOW(SYS_rt_sigaction), ALLOW(SYS_rt_sigprocmask),
#endif
        ALLOW(SYS_execve), ALLOW(SYS_brk), ALLOW(SYS_mmap), ALLOW(SYS_munmap), ALLOW(SYS_mprotect),
        ALLOW(SYS_faccessat), ALLOW(SYS_openat), ALLOW(SYS_newfstatat), ALLOW(SYS_fstat),
        ALLOW(SYS_read), ALLOW(SYS_pread64), ALLOW(SYS_write), ALLOW(SYS_close),
        ALLOW(SYS_set_tid_address), ALLOW(SYS_set_robust_list), ALLOW(SYS_rseq),
        ALLOW(SYS_prlimit64), ALLOW(SYS_getrandom), ALLOW(SYS_exit_group),
        RETURN(SECCOMP_RET_KILL_PROCESS));
    execl(argv[0], argv[0], "confined", NULL);
    return 1;
}
