// about: Allocates 20,000 frames deep, then from 32,768 distinct call stacks, and leaks once the stack table is crowded.
// exit: 0
// leak: leak_at_depth 20000
// leak: leak_after_many_stacks 21000
// except: aarch64: qemu-user's mremap cannot map more of a shared file.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_at_depth(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_after_many_stacks(void)
{
    void *p = malloc(21000);
    CHECK(p);
    sink = p;
}

static volatile int returns;

NOINLINE static void dive(int depth)
{
    if (depth)
        dive(depth - 1);
    else
        leak_at_depth();
    returns++;
}

NOINLINE static void branch(int depth)
{
    if (depth == 0) {
        void *volatile p = malloc(8192);
        free(p);
        return;
    }
    branch(depth - 1);
    returns++;
    branch(depth - 1);
    returns++;
}

int main(void)
{
    dive(20000);
    branch(15);
    CHECK(returns == 20001 + 2 * 32767);
    leak_after_many_stacks();
    SAY("returned from the depths");
    return 0;
}
