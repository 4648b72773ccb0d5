#!/bin/bash
# about: A shell that becomes a program is still one process, with one thread.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/compute.h"
NOINLINE void lose(void) { sink = malloc(100000); sink = NULL; }
int main(int count, char **words)
{
    COMPUTE(50);
    sink = malloc(10);
    if (count > 1)
        execl(words[0], words[0], NULL);
    for (int i = 0; i < 10; i++)
        lose();
}
C
trace ./app again
expect "$(cat err)" '*LEAK*lose*live at exit or at an exec*'
expect "$(cat err)" '!(*, pid *|*in one process*|*busy threads*)'
