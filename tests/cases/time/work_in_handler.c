// about: As PostgreSQL's first process does, a program sleeps in select and works in a handler.
// truth: The sleep is the select's, though a call in the handler is the first to end after it.
// exit: 0
// report: .time | .wait_ns > 250e6, .other_ns < .wait_ns / 4 => true true
#include <signal.h>
#include <sys/select.h>
#include <sys/time.h>

#include "tests/cases/case.h"

static volatile sig_atomic_t has_worked;

static void work(UNUSED int number)
{
    has_worked = select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 100}) == 0;
}

int main(void)
{
    signal(SIGALRM, work);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 400000}, NULL) == 0);
    while (!has_worked)
        select(0, NULL, NULL, NULL, &(struct timeval){.tv_sec = 1});
}
