// about: A command keeps every line of its input, which comes slowly through a pipe, and exits at its end.
// exit: 0
// finding: none
// decoys: it polls before each read, is idle most of the time, and its heap rises from start to end.
#include <poll.h>

#include "tests/cases/case.h"

struct line {
    struct line *next;
    char text[4000];
} * lines;

NOINLINE void keep_line(const struct line *line)
{
    struct line *copy = malloc(sizeof *copy);
    CHECK(copy);
    *copy = *line;
    copy->next = lines;
    lines = copy;
}

int main(void)
{
    static struct line line;
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t writer = fork();
    for (int i = 0; !writer && i < 300; i++, usleep(1000))
        CHECK(write(ends[1], line.text, sizeof line.text) == sizeof line.text);
    if (!writer)
        _exit(0);
    close(ends[1]);
    struct pollfd input = {ends[0], POLLIN, 0};
    while (poll(&input, 1, -1) == 1 && read(ends[0], line.text, sizeof line.text) > 0)
        keep_line(&line);
    reap(writer, 0);
}
