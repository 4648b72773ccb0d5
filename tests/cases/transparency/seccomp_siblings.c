// about: Children execute under filters of their own, which trap or kill on different calls; a later child without any is recorded in full.
// exit: 0
// env: LIBTRACE_MIN_WAIT_TIME=0
// sql: select count(*) from slice where name = 'write' and extract_arg(arg_set_id, 'debug.path') glob '/*/free.txt' => 1
// except: aarch64: qemu-user refuses seccomp filters.
#include <fcntl.h>

#include "tests/cases/sandbox.h"

static pid_t launch(char *program, int kind)
{
    pid_t pid = fork();
    if (pid)
        return pid;
    CHECK(dup2(open(kind ? "/dev/null" : "free.txt", O_WRONLY | O_CREAT, 0600), 9) == 9);
    if (kind == 1)
        CONFINE(WHEN(SYS_prctl, SECCOMP_RET_KILL_PROCESS),
                WHEN(SYS_readlinkat, SECCOMP_RET_KILL_PROCESS), RETURN(SECCOMP_RET_ALLOW));
    if (kind == 2)
        CONFINE(WHEN(SYS_flock, SECCOMP_RET_TRAP), WHEN(SYS_getrusage, SECCOMP_RET_TRAP),
                RETURN(SECCOMP_RET_ALLOW));
    execl(program, program, "child", NULL);
    _exit(1);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return write(9, "x", 1) != 1;
    for (int round = 0; round < 10; round++) {
        pid_t first = launch(argv[0], 2), second = launch(argv[0], 1);
        reap(first, 0);
        reap(second, 0);
    }
    reap(launch(argv[0], 0), 0);
    SAY("each kept its own filter");
    return 0;
}
