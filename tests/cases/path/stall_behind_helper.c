// about: An event loop stalls once, in a read from a helper process. What was the helper doing?
// exit: 0
// finding: stall ask_helper
// report: .findings[0].waited_for | .function, .call => reload_zone usleep
// truth: The helper spent 1.5 s in reload_zone before it answered.
// decoys: The helper's answer is written by answer_queries. The loop's own stack shows only a read.
#include <poll.h>
#include <sys/socket.h>

#include "tests/cases/case.h"

static char byte;

NOINLINE void reload_zone(void)
{
    CHECK(usleep(1500000) == 0);
}

NOINLINE void answer_queries(int fd)
{
    for (int i = 0; read(fd, &byte, 1) == 1; i++) {
        if (i == 60)
            reload_zone();
        CHECK(write(fd, &byte, 1) == 1);
    }
}

NOINLINE void ask_helper(int fd)
{
    CHECK(write(fd, &byte, 1) == 1 && read(fd, &byte, 1) == 1);
}

int main(void)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pid_t pid = fork();
    if (!pid) {
        close(ends[0]);
        answer_queries(ends[1]);
        _exit(0);
    }
    close(ends[1]);
    ask_helper(ends[0]); /* it has started */
    for (int turn = 0; turn < 100; turn++) {
        CHECK(poll(NULL, 0, 2) == 0);
        ask_helper(ends[0]);
    }
    close(ends[0]);
    reap(pid, 0);
    SAY("done");
}
