// about: Threads that have ended never freed their arguments.
// exit: 0
// finding: leak hand_over
// report: .processes[0].heap.unreachable_bytes >= 400 => true
#include "tests/cases/case.h"

static void *forget(UNUSED void *request)
{
    return NULL;
}

NOINLINE void hand_over(void)
{
    CHECK(pthread_join(start(forget, malloc(100)), NULL) == 0);
}

int main(void)
{
    for (int i = 0; i < 5; i++)
        hand_over();
}
