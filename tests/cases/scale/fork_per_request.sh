#!/bin/bash
# about: A server forks 50,000 times. Its trace opens in Perfetto, and its totals are whole.
# slow: It makes 50,000 processes.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <fcntl.h>
#include "tests/cases/case.h"
int main(void)
{
    for (int i = 0; i < 50000; i++, wait(NULL))
        if (!fork()) {
            int fd = open("/etc/passwd", O_RDONLY);
            _exit(read(fd, sink = malloc(8192), 10) != 10 || close(fd));
        }
}
C
trace ./app
expect "$(report '.files[] | select(.path == "/etc/passwd") | .read_bytes')" 500000
expect "$(sql 'select count(*) > 1000 from slice')" 1
