// about: One child resets every signal past libc, and one forbids returning from a handler. Both go on computing.
// exit: 0
// env: LIBTRACE_CPU=1
// report: [.notes[].message | select(test("CPU samples are missing"))] | length => 1
// report: [.top.cpu[].function] | contains(["sampled"]), contains(["unsampled"]) => true false
// except: oldest: --cpu needs glibc 2.35.
#include <signal.h>

#include "tests/cases/compute.h"
#include "tests/cases/sandbox.h"

NOINLINE void sampled(void)
{
    COMPUTE(80);
}

NOINLINE void unsampled(void)
{
    COMPUTE(80);
}

static void reset_signals(void)
{
    const long by_default[4] = {0};
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, by_default, NULL, sizeof(long));
}

static void confine(void)
{
    CONFINE(ALLOW(SYS_clock_gettime), ALLOW(SYS_exit_group), RETURN(SECCOMP_RET_KILL_PROCESS));
}

static void in_child(void (*step)(void))
{
    pid_t child = fork();
    if (!child) {
        sampled();
        step();
        unsampled();
        _exit(0);
    }
    reap(child, 0);
}

int main(void)
{
    in_child(reset_signals);
    in_child(confine);
}
