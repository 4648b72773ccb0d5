// about: A child of clone(CLONE_VM) has no thread-local storage of its own, and opens, writes and maps at the same time as its parent.
// exit: 0
// env: LIBTRACE_BUFFER_SIZE=256K
// leak: leak_afterwards 20000
// except: aarch64: qemu-user refuses most forms of clone.
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

NOINLINE void leak_afterwards(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

static int work(UNUSED void *arg)
{
    for (int i = 0; i < 50000; i++) {
        int fd = open("/dev/null", O_WRONLY);
        CHECK(write(fd, "x", 1) == 1 && close(fd) == 0);
        void *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(page != MAP_FAILED && munmap(page, 4096) == 0);
    }
    return 5;
}

int main(void)
{
    static _Alignas(16) char stack[65536];
    pid_t child = clone(work, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL);
    work(NULL);
    reap(child, 5);
    leak_afterwards();
    SAY("both finished");
    return 0;
}
