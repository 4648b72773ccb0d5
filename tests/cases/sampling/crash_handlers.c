// about: As in rustc, a small signal stack is kept only for reporting a crash. Samples go on.
// exit: 0
// env: LIBTRACE_CPU=1
// report: .top.cpu[0].function, any(.notes[]; .message | test("samples")) => main false
// except: oldest: --cpu needs glibc 2.35.
#include <signal.h>
#include <sys/auxv.h>

#include "tests/cases/compute.h"

int main(void)
{
    size_t bytes = getauxval(AT_MINSIGSTKSZ) + 8192;
    CHECK(sigaltstack(&(stack_t){.ss_sp = sink = malloc(bytes), .ss_size = bytes}, NULL) == 0);
    const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    struct sigaction action = {.sa_handler = _exit, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        CHECK(sigaction(crashes[i], &action, NULL) == 0);
    COMPUTE(100);
}
