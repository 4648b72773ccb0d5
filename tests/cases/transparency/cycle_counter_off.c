// about: Makes reading the cycle counter fatal, as record-and-replay tools do, while a second thread runs; then it forks and exits.
// exit: 0
// leak: leak_before 20000
#include <sys/prctl.h>

#include "tests/cases/case.h"

NOINLINE void leak_before(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

static void *worker(void *arg)
{
    churn(100);
    return arg;
}

int main(void)
{
    leak_before();
    CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0 || errno == EINVAL);
    join(start(worker, NULL));
    pid_t pid = fork();
    if (pid == 0) {
        churn(100);
        _exit(3);
    }
    reap(pid, 3);
    SAY("never read the counter");
    return 0;
}
