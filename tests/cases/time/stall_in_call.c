// about: An event loop twice waits for a helper's pipe. No samples are needed to say so.
// exit: 0
// finding: stall ask_helper
// report: .findings[0] | (.message | test("epoll_wait.*1 more time.*in read; it waited for ")), .ns > 250e6 => true true
// decoys: write_log is called far more often.
#include <fcntl.h>
#include <sys/epoll.h>

#include "tests/cases/case.h"

NOINLINE void write_log(int fd)
{
    CHECK(write(fd, "served\n", 7) == 7);
}

NOINLINE void ask_helper(void)
{
    int ends[2];
    char answer;
    CHECK(pipe(ends) == 0);
    pid_t helper = fork();
    if (!helper)
        _exit(usleep(500000) || write(ends[1], "y", 1) != 1);
    CHECK(read(ends[0], &answer, 1) == 1 && close(ends[0]) == 0 && close(ends[1]) == 0);
    reap(helper, 0);
}

int main(void)
{
    int events = epoll_create1(0), log = open("/dev/null", O_WRONLY);
    for (int turn = 1; turn < 300; turn++) {
        CHECK(epoll_wait(events, &(struct epoll_event){0}, 1, 1) == 0);
        write_log(log);
        if (turn % 100 == 0)
            ask_helper();
    }
}
