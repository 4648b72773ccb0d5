// about: A timer's handler forks a checkpoint, and the child returns from the handler and goes on.
// exit: 0
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "tests/cases/case.h"

static volatile sig_atomic_t is_child, forks, failures;

static void arm(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300}, NULL);
}

static void checkpoint(UNUSED int number)
{
    int saved = errno, status;
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    is_child = !child;
    if (child) {
        waitpid(child, &status, 0);
        failures += status != 0;
        if (++forks < 60)
            arm();
    }
    errno = saved;
}

int main(void)
{
    signal(SIGALRM, checkpoint);
    arm();
    while (forks < 60 && !is_child)
        churn(2);
    if (is_child)
        _exit((churn(50), 0));
    printf("%d children failed\n", failures);
    return failures != 0;
}
