// about: A parent waits for its child first, and means to read its output afterwards. The output is larger than a pipe.
// kill: 1.5
// exit: signal 9
// finding: deadlock run_tool print_listing
// truth: print_listing waits for room in a pipe that only the parent can read, and run_tool waits for the child.
#include "tests/cases/case.h"

static char text[4096];

NOINLINE void print_listing(int fd)
{
    for (int i = 0; i < 1000; i++)
        CHECK(write(fd, text, sizeof text) > 0);
}

NOINLINE void run_tool(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t pid = fork();
    if (!pid) {
        close(ends[0]);
        print_listing(ends[1]);
        _exit(0);
    }
    close(ends[1]);
    reap(pid, 0);
    while (read(ends[0], text, sizeof text) > 0)
        continue;
}

int main(void)
{
    run_tool();
    SAY("done");
}
