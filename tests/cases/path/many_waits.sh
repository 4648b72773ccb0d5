#!/bin/bash
# about: The path takes no more room for many more waits in the same time.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <fcntl.h>
#include "preload/format/layout.h"
#include "tests/cases/compute.h"
static int there[2], back[2], pause_us;
static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}
static void *echo(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1;)
        CHECK((!pause_us || usleep(pause_us) == 0) && write(back[1], &byte, 1) == 1);
    return unused;
}
int main(int count, char **words)
{
    pause_us = atoi(words[1]);
    CHECK(pipe(there) == 0 && pipe(back) == 0);
    start(echo, NULL);
    char byte = 0;
    for (double end = now_ms() + 500; now_ms() < end;)
        CHECK(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
    static struct recording_header header;
    int fd = open(getenv("LIBTRACE_RECORDING"), O_RDONLY);
    CHECK(read(fd, &header, sizeof header) == sizeof header);
    printf("%d\n", (int)(header.used_bytes >> 10));
}
C
trace --buffer-size 16K --leaks off -- ./app 2000
few_kb=$(<out)
trace --buffer-size 16K --leaks off -- ./app 0
# Its size on the disk would not do: that has a reserve, which depends on when the watcher looked.
expect "$(($(<out) <= few_kb + 128)) $(($(stat -c %s t.pftrace) < 200000))" '1 1'
