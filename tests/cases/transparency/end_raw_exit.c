// about: Leaks and is then ended at once by _exit(3), which skips all handlers.
// exit: 3
// leak: leak_just_before_end 20000
#include <errno.h>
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
    _exit(3);
    CHECK(!"still running");
}
