// about: With every descriptor in use, it starts a thread, forks and allocates from new places; then exactly the one that it closed is free.
// exit: 0
// leak: leak_in_thread 20000
// leak: leak_in_child 21000
#include <fcntl.h>
#include <sys/resource.h>

#include "tests/cases/case.h"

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
    return arg;
}

int main(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){20, 20}) == 0);
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
    CHECK(errno == EMFILE);
    join(start(worker, NULL));
    pid_t pid = fork();
    if (pid == 0) {
        leak_in_child();
        _exit(0);
    }
    reap(pid, 0);
    CHECK(close(11) == 0 && dup(0) == 11 && dup(0) == -1);
    SAY("needed no descriptor");
    return 0;
}
