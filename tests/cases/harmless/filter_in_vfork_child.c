// about: A child of vfork confines itself and then fails to exec. Its filter binds it, and not its parent.
// exit: 0
// report: .files[] | select(.path == "/dev/null") | .calls => 30000
#include <fcntl.h>

#include "tests/cases/sandbox.h"

NOINLINE void run_confined(void)
{
    pid_t child = vfork();
    if (!child) {
        CONFINE(ALLOW(SYS_execve), ALLOW(SYS_exit_group), RETURN(SECCOMP_RET_KILL_PROCESS));
        execl("/nonexistent", "nonexistent", NULL);
        _exit(5);
    }
    reap(child, 5);
}

int main(void)
{
    for (int i = 0; i < 100; i++)
        run_confined();
    for (int i = 0; i < 30000; i++)
        CHECK(access("/dev/null", F_OK) == 0);
}
