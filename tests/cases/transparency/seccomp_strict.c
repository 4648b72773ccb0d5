// about: Enters strict seccomp mode, which allows only read, write and the exit of one thread, and forbids the cycle counter.
// exit: 0
// leak: leak_before_sandbox 20000
// except: aarch64: qemu-user refuses seccomp filters.
#include "tests/cases/sandbox.h"

NOINLINE void leak_before_sandbox(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

int main(void)
{
    leak_before_sandbox();
    pid_t pid = fork();
    if (pid == 0) {
        /* The kernel refuses it under a filter, such as a container's. */
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0 || errno == EINVAL);
        SAY("in strict mode");
        syscall(SYS_exit, 4);
    }
    reap(pid, 4);
    return 0;
}
