// about: Both workers of this forking proxy run out of descriptors.
// exit: 0
// finding: fd-leak check_backend
// truth: it never closes its socket, and goes on trying at the limit of 128.
// decoys: open_pool keeps 24 sockets on purpose; forward closes its own.
#include <sys/resource.h>
#include <sys/socket.h>

#include "tests/cases/case.h"

NOINLINE int dial(void)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(fd >= 0 || errno == EMFILE);
    return fd;
}

NOINLINE void open_pool(void)
{
    for (int i = 0; i < 24; i++)
        dial();
}

NOINLINE void forward(void)
{
    close(dial());
}

NOINLINE int check_backend(void)
{
    return dial() >= 0;
}

NOINLINE void work(void)
{
    open_pool();
    for (int request = 0; request < 300; request++) {
        forward();
        check_backend();
        usleep(300);
    }
    _exit(0);
}

int main(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){128, 128}) == 0);
    pid_t workers[2];
    for (int i = 0; i < 2; i++)
        if (!(workers[i] = fork()))
            work();
    for (int i = 0; i < 2; i++)
        reap(workers[i], 0);
}
