// about: A command asks whether 32 MB could be had, by allocating them and freeing them at once.
// exit: 0
// finding: none
// truth: The block is never touched, so it never costs a page. Peak RSS stays near 2 MB.
#include "tests/cases/case.h"

NOINLINE int can_afford(size_t bytes)
{
    void *volatile probe = malloc(bytes);
    int possible = probe != NULL;
    free(probe);
    return possible;
}

int main(void)
{
    for (int i = 0; i < 20; i++) {
        if (i == 3)
            CHECK(can_afford(32 << 20));
        churn(100);
        usleep(5000);
    }
    SAY("done");
}
