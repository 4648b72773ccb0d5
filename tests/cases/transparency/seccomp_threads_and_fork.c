// about: Under a filter that kills on the calls that tracers like, it starts threads, forks, and opens files by relative paths.
// exit: 0
// env: LIBTRACE_MIN_WAIT_TIME=0
// leak: leak_in_thread 160000
// leak: leak_in_child 21000
// sql: select count(*) from slice where name = 'write' and extract_arg(arg_set_id, 'debug.path') glob '/*/note.txt' => 8
// except: aarch64: qemu-user refuses seccomp filters.
#include <fcntl.h>

#include "tests/cases/sandbox.h"

NOINLINE void leak_in_thread(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_in_child(void)
{
    void *p = malloc(21000);
    CHECK(p);
    sink = p;
}

static void *worker(void *arg)
{
    leak_in_thread();
    int fd = open("note.txt", O_WRONLY | O_CREAT, 0600);
    CHECK(write(fd, "x", 1) == 1 && close(fd) == 0);
    return arg;
}

int main(void)
{
    CONFINE(KILL(SYS_gettid), KILL(SYS_getpid), KILL(SYS_getppid), KILL(SYS_tgkill),
            KILL(SYS_prctl), KILL(SYS_getcwd), KILL(SYS_readlinkat), KILL(SYS_getrusage),
            KILL(SYS_ppoll), KILL(SYS_mremap), KILL(SYS_prlimit64), KILL(SYS_process_vm_readv),
            KILL(SYS_msync), KILL(SYS_mincore), RETURN(SECCOMP_RET_ALLOW));
    for (int i = 0; i < 8; i++)
        join(start(worker, NULL));
    pid_t pid = fork();
    if (pid == 0) {
        leak_in_child();
        _exit(0);
    }
    reap(pid, 0);
    SAY("survived");
    return 0;
}
