// about: main returns while a worker relies on its SIGSEGV handler, as a collector's write barrier does.
// exit: 0
#include <signal.h>
#include <sys/mman.h>

#include "tests/cases/await.h"

static volatile char *page;
static _Atomic int faults;

static void allow_writes(UNUSED int number)
{
    mprotect((void *)page, 4096, PROT_READ | PROT_WRITE);
    faults++;
}

static void *mutate(UNUSED void *unused)
{
    for (;;) {
        mprotect((void *)page, 4096, PROT_READ);
        *page = 1;
    }
}

int main(void)
{
    page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, allow_writes);
    start(mutate, NULL);
    AWAIT(faults > 1000);
}
