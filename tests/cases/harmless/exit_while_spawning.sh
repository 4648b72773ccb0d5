#!/bin/bash
# about: main returns while a worker runs commands with vfork. No child is left holding the program's pipe.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/await.h"
static _Atomic int commands;
static void *run_commands(void *unused)
{
    for (;; wait(NULL), commands++)
        if (!vfork()) {
            for (int fd = 3; fd < 256; fd++)
                close(fd);
            execl("/bin/true", "true", NULL);
            _exit(127);
        }
}
int main(int count, char **words)
{
    start(run_commands, NULL);
    AWAIT(commands > 2);
    return usleep(100 * atoi(words[1])); /* so that each run ends at another moment */
}
C
for run in {1..40}; do
    timeout -s KILL "$patience_s" sh -c "LIBTRACE_QUIET=1 LD_PRELOAD=$library ./app $run | cat" ||
        fail "run $run left its pipe open"
done
