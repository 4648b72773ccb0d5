// about: Leaks and is then ended at once by SIGKILL.
// exit: signal 9
// leak: leak_just_before_end 20000
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_just_before_end(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

int main(void)
{
    churn(1000);
    SAY("ending");
    leak_just_before_end();
    kill(getpid(), SIGKILL);
    CHECK(!"still running");
}
