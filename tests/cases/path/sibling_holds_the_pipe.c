// about: A program hangs while it stops its two filters. Where is it stuck?
// kill: 1.5
// exit: signal 9
// finding: deadlock stop_filter filter_input
// truth: The second filter inherited the write end of the first one's pipe. So the first never reads the end of its input, and stop_filter waits for it for ever.
#include "tests/cases/case.h"

struct filter {
    pid_t pid;
    int input;
};

NOINLINE void filter_input(int fd)
{
    char text[256];
    while (read(fd, text, sizeof text) > 0) {
    }
    _exit(0);
}

NOINLINE struct filter start_filter(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t pid = fork();
    if (!pid)
        close(ends[1]), filter_input(ends[0]);
    close(ends[0]);
    return (struct filter){pid, ends[1]};
}

NOINLINE void stop_filter(struct filter filter)
{
    close(filter.input);
    reap(filter.pid, 0);
}

int main(void)
{
    struct filter first = start_filter(), second = start_filter();
    CHECK(write(first.input, "a\n", 2) == 2 && write(second.input, "b\n", 2) == 2);
    stop_filter(first);
    stop_filter(second);
    SAY("done");
}
