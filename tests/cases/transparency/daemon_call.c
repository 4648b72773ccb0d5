// about: Detaches with daemon(), in which libc forks and ends the parent without passing any symbol.
// exit: 0
// leak: leak_in_parent 20000
// leak: leak_in_daemon 21000
// sql: select count(*) from slice where name = 'process end' and extract_arg(arg_set_id, 'debug.status') = 0 => 2
#include "tests/cases/await.h"

NOINLINE void leak_in_parent(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_in_daemon(void)
{
    void *p = malloc(21000);
    CHECK(p);
    sink = p;
}

int main(void)
{
    leak_in_parent();
    pid_t parent = getpid();
    CHECK(daemon(1, 1) == 0);
    AWAIT(getppid() != parent);
    leak_in_daemon();
    SAY("the daemon ran");
    return 0;
}
