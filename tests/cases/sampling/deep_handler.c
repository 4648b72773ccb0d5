// about: A handler that asks for a signal stack, in a program that has none, may use megabytes.
// exit: 0
// env: LIBTRACE_CPU=1
// report: .top.cpu[0].function => on_signal
// except: oldest: --cpu needs glibc 2.35.
#include <signal.h>
#include <string.h>

#include "tests/cases/compute.h"

static void on_signal(UNUSED int number)
{
    char room[2 << 20];
    sink = memset(room, 1, sizeof room);
    COMPUTE(100);
    sink = NULL;
    pid_t child = fork();
    if (!child)
        _exit(room[100]);
    reap(child, 1);
}

int main(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
}
