// about: A crash handler's stack comes from malloc, and only the kernel keeps its address. It is in use until the end.
// truth: sigaltstack gives the address back, so the block is not lost.
// exit: 0
// finding: none
// report: .processes[0].heap.unreachable_bytes => 0
#include <signal.h>

#include "tests/cases/case.h"

static void on_crash(UNUSED int number)
{
    _exit(70);
}

NOINLINE void install_crash_handler(void)
{
    stack_t stack = {.ss_sp = malloc(65536), .ss_size = 65536};
    struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK};
    CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGSEGV, &action, NULL) == 0);
}

int main(void)
{
    install_crash_handler();
    churn(100);
}
