// about: Samples touch neither a nearly full coroutine's stack nor a handler's small signal stack.
// exit: 0
// env: LIBTRACE_CPU=1
// flags: -Wl,-z,now
// report: [.top.cpu[].function] | contains(["on_coroutine", "afterwards"]) => true
// report: .notes[].message | test("no signal stack with room") => true
// except: oldest: --cpu needs glibc 2.35.
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <ucontext.h>

#include "tests/cases/compute.h"

enum { GUARD_BYTES = 32768, COROUTINE_BYTES = 1024, FILLING = 0x5a };

static _Alignas(64) char area[2 * GUARD_BYTES];

static void check_guard(void)
{
    for (int i = 0; i < GUARD_BYTES; i++)
        CHECK(area[i] == FILLING);
}

NOINLINE void on_coroutine(void)
{
    COMPUTE(100);
}

static void on_signal(UNUSED int number)
{
    COMPUTE(100);
}

NOINLINE void afterwards(void)
{
    COMPUTE(100);
}

int main(void)
{
    static ucontext_t home, away;
    memset(area, FILLING, sizeof area);
    CHECK(getcontext(&away) == 0);
    away.uc_stack = (stack_t){.ss_sp = area + GUARD_BYTES, .ss_size = COROUTINE_BYTES};
    away.uc_link = &home;
    makecontext(&away, on_coroutine, 0);
    CHECK(swapcontext(&home, &away) == 0);
    check_guard();

    size_t frame_bytes = getauxval(AT_MINSIGSTKSZ);
    stack_t stack = {.ss_sp = area + GUARD_BYTES, .ss_size = frame_bytes + 5120}, told;
    CHECK(sigaltstack(&stack, &told) == 0 && told.ss_flags == SS_DISABLE);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
    check_guard();
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &told) == 0 && told.ss_sp == stack.ss_sp);
    afterwards();
}
