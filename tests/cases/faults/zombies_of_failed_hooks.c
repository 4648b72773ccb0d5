// about: A daemon's dead children fill the process table. Which function starts them?
// exit: 0
// finding: unreaped start_notifier
// report: .findings[0].message | test("wait") => true
// truth: Nobody waits for the 60 children of start_notifier. Each stays a zombie for the rest of the run.
// decoys: run_check forks as often, and waits for each child.

#include "tests/cases/case.h"

NOINLINE void run_check(void)
{
    pid_t pid = fork();
    if (!pid)
        _exit(0);
    reap(pid, 0);
}

NOINLINE void start_notifier(void)
{
    pid_t pid = fork();
    if (!pid)
        _exit(0);
    CHECK(pid > 0);
}

int main(void)
{
    for (int i = 0; i < 60; i++) {
        run_check();
        start_notifier();
        usleep(15000);
    }
    SAY("stopped");
}
