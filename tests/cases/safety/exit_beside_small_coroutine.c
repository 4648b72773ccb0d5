// about: A thread computes near the end of a 4 KB coroutine stack when main returns.
// note: A compiler may fill the buffer with memset, and lazy binding would not fit on that stack.
// flags: -Wl,-z,now
// exit: 0
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/cases/case.h"

static ucontext_t scheduler, coroutine;
static volatile int running;

static void body(void)
{
    volatile char buffer[3600] = {0};
    for (unsigned i = 0;; i++, running = 1)
        buffer[i % sizeof buffer]++;
}

static void *run(UNUSED void *unused)
{
    char *stack = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(stack, 4096, PROT_NONE) == 0 && getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = stack + 4096, .ss_size = 4096};
    makecontext(&coroutine, body, 0);
    swapcontext(&scheduler, &coroutine);
    return unused;
}

int main(void)
{
    start(run, NULL);
    while (!running)
        usleep(1000);
    puts("done");
}
