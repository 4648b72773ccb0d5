#!/bin/bash
# about: A file's kind, and not its path, says whether a buffer or a kept descriptor would help.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include "tests/cases/case.h"
NOINLINE void poll_file(const char *path)
{
    char text[64];
    int fd = open(path, O_RDONLY);
    CHECK(read(fd, text, sizeof text) > 0 && close(fd) == 0);
}
NOINLINE void send_metric(int fd) { CHECK(write(fd, "hits:1", 6) == 6); }
int main(int count, char **words)
{
    int ends[2];
    char text[600];
    CHECK(socketpair(AF_UNIX, strcmp(words[1], "datagrams") ? SOCK_STREAM : SOCK_DGRAM, 0, ends) == 0);
    for (int i = 1; i <= 20000; i++)
        if (count > 2)
            poll_file(words[2]);
        else if (send_metric(ends[0]), i % 100 == 0)
            while (recv(ends[1], text, sizeof text, MSG_DONTWAIT) == 6)
                continue;
}
C
kinds() { report '[.findings[] | select(.function != "main") | .kind] | tostring'; }
echo 1 >stored
ln -s /proc/uptime kernel
trace ./app reopen stored
expect "stored $(kinds)" 'stored \["reopen"\]'
trace ./app reopen kernel
expect "kernel $(kinds)" 'kernel \[\]'
trace ./app stream
expect "stream $(kinds)" 'stream \["small-io"\]'
trace ./app datagrams
expect "datagrams $(kinds)" 'datagrams \[\]'
