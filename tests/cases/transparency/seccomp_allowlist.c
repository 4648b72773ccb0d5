// about: Confines itself to basic memory, clock and descriptor calls, with madvise limited to MADV_DONTNEED; any other system call kills it.
// exit: 0
// leak: leak_in_sandbox 20000
// except: aarch64: qemu-user refuses seccomp filters.
#include <sys/mman.h>

#include "tests/cases/sandbox.h"

NOINLINE void leak_in_sandbox(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

int main(void)
{
    CONFINE(ALLOW(SYS_read), ALLOW(SYS_write), ALLOW(SYS_close), ALLOW(SYS_brk), ALLOW(SYS_mmap),
            ALLOW(SYS_munmap), ALLOW(SYS_mremap), ALLOW(SYS_mprotect), ALLOW(SYS_futex),
            ALLOW(SYS_getpid), ALLOW(SYS_gettid), ALLOW(SYS_getrandom), ALLOW(SYS_clock_gettime),
            ALLOW(SYS_clock_nanosleep), ALLOW(SYS_rt_sigprocmask), ALLOW(SYS_rt_sigreturn),
            ALLOW(SYS_exit), ALLOW(SYS_exit_group),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3), LOAD(args[2]),
            ALLOW(MADV_DONTNEED), RETURN(SECCOMP_RET_KILL_PROCESS));
    churn(100000);
    leak_in_sandbox();
    SAY("survived the sandbox");
    return 0;
}
