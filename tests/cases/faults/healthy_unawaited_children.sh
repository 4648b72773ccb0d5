#!/bin/bash
# about: No wait call that we see reaps these children, yet none stays a zombie.
. "${0%/*}/../case.sh"
compile daemon <<'C'
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include "tests/cases/case.h"
int main(int count, char **words)
{
    if (!strcmp(words[1], "ignore"))
        signal(SIGCHLD, SIG_IGN);
    if (!strcmp(words[1], "flag"))
        sigaction(SIGCHLD, &(struct sigaction){.sa_flags = SA_NOCLDWAIT}, NULL);
    for (int i = 0; i < 30; i++, usleep(15000)) {
        if (!fork())
            _exit(0);
        if (!strcmp(words[1], "raw"))
            CHECK(syscall(SYS_wait4, -1, NULL, 0, NULL) > 0);
    }
}
C
for way in ignore flag raw; do
    trace ./daemon $way
    expect "$(report '.findings[].message')" ''
done
