// about: Linked against mimalloc, whose operator new bypasses malloc; each block counts once, in threads and after a fork.
// flags: -fno-builtin -lmimalloc
// exit: 0
// leak: leak_by_malloc 20000
// leak: leak_by_new 42000
// except: oldest: the machine's allocator needs the machine's glibc.
#include "tests/cases/case.h"

extern "C" {
size_t mi_usable_size(void *);

NOINLINE void leak_by_malloc(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

NOINLINE void *leak_by_new(void *arg)
{
    sink = new char[30000];
    CHECK(mi_usable_size(sink) >= 30000);
    delete[](char *) sink;
    sink = new char[21000];
    return arg;
}
}

int main()
{
    join(start(leak_by_new, NULL));
    pid_t pid = fork();
    if (pid == 0) {
        leak_by_new(NULL);
        _exit(0);
    }
    reap(pid, 0);
    leak_by_malloc();
    SAY("mimalloc served the blocks");
    return 0;
}
