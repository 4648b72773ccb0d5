// about: A worker calls exit, and a handler unmaps the first thread's signal stack, as Rust's runtime does.
// exit: 0
#include <signal.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

static stack_t stack = {.ss_size = 64 << 10};

static void unmap_stack(void)
{
    munmap(stack.ss_sp, stack.ss_size);
}

static void *leave(UNUSED void *unused)
{
    exit(0);
}

int main(void)
{
    stack.ss_sp =
        mmap(NULL, stack.ss_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(sigaltstack(&stack, NULL) == 0 && atexit(unmap_stack) == 0);
    join(start(leave, NULL));
}
