#!/bin/bash
# about: A collector reads a named pipe with a 64 KB buffer. Its reads are short because the writer is slow, so no
#   buffer would save anything.
. "${0%/*}/../case.sh"
compile sensor <<'C'
#include <sys/ioctl.h>
#include "tests/cases/case.h"
int main(void)
{
    for (int i = 0, unread; i < 1500; i++) {
        SAY("temperature 21.5");
        do {
            usleep(1000);
            CHECK(ioctl(1, FIONREAD, &unread) == 0);
        } while (unread);
    }
}
C
compile collector <<'C'
#include <fcntl.h>
#include "tests/cases/case.h"
NOINLINE long collect(int fd)
{
    static char buffer[65536];
    long reads = 0;
    while (read(fd, buffer, sizeof buffer) > 0)
        reads++;
    return reads;
}
int main(int count, char **words) { printf("%ld\n", collect(open(words[1], O_RDONLY))); }
C
mkfifo readings
timeout 60 sh -c 'exec ./sensor >readings' &
trace ./collector "$work/readings"
expect "$(cat out)" 1500
expect "$(report '[.findings[].message] | tostring')" '\[\]'
