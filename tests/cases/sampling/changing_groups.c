// about: libc changes the group of busy threads with the signal that samples use.
// exit: 0
// env: LIBTRACE_CPU=1
// report: .top.cpu[0] | .function, .time_ns > 200e6 => crunch true
// except: oldest: --cpu needs glibc 2.35.
#include <stdatomic.h>

#include "tests/cases/compute.h"

static atomic_int busy = 2;

NOINLINE void *crunch(UNUSED void *unused)
{
    COMPUTE(200);
    busy--;
    return NULL;
}

int main(void)
{
    pthread_t threads[] = {start(crunch, NULL), start(crunch, NULL)};
    while (busy)
        CHECK(setgid(getgid()) == 0 && usleep(2000) == 0);
    join(threads[0]);
    join(threads[1]);
}
