#!/bin/bash
# about: A traced test suite runs one test under valgrind, which finds no error in it, as untraced.
# needs: valgrind
# except: oldest: helgrind finds races in that glibc even untraced.
# except: newer: valgrind needs that loader's debug data.
# except: newest: valgrind needs that loader's debug data.
. "${0%/*}/../case.sh"
compile test <<'C'
#include <fcntl.h>
#include <string.h>
#include "tests/cases/case.h"
const char large[4 << 20] = "larger than the address at which valgrind loads a program";
static void *work(void *unused)
{
    char *path = strdup("/");
    close(open(path, O_RDONLY));
    free(path);
    return unused;
}
int main(void)
{
    pthread_t threads[] = {start(work, NULL), start(work, NULL)};
    join(threads[0]), join(threads[1]);
    pid_t child = fork();
    work(NULL);
    if (child)
        reap(child, 0);
}
C
for tool in 'memcheck --leak-check=full' helgrind drd none; do
    suite="valgrind -q --error-exitcode=1 --tool=$tool ./test 2>log; echo status \$?; cat log"
    expect "untraced: $(sh -c "$suite")" 'untraced: status 0'
    trace -- sh -c "$suite"
    expect "$tool: $(cat out)" "$tool: status 0"
    unseen+=("$(report 'any(.findings[]; .kind == "unseen")')")
done
expect "${unseen[*]}" 'true true true false'
