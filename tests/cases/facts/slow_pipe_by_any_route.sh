#!/bin/bash
# about: However a program came by a slow named pipe, no buffer and no kept descriptor would save the wait for its writer.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include "tests/cases/case.h"
static int passed(int fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)];
    struct msghdr message = {.msg_iov = &(struct iovec){(char[1]){0}, 1}, .msg_iovlen = 1,
                             .msg_control = control, .msg_controllen = sizeof control};
    struct cmsghdr *part = CMSG_FIRSTHDR(&message);
    *part = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(part), &fd, sizeof fd);
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(sendmsg(ends[0], &message, 0) == 1 && recvmsg(ends[1], &message, 0) == 1);
    memcpy(&fd, CMSG_DATA(part), sizeof fd);
    return fd;
}
static void send_slowly(void)
{
    for (int i = 0, unread; i < 1100; i++) {
        SAY("21.5");
        do
            CHECK(usleep(300) == 0 && ioctl(1, FIONREAD, &unread) == 0);
        while (unread);
    }
}
int main(int count, char **words)
{
    if (count == 1)
        return send_slowly(), 0;
    const char *route = words[1];
    bool reopens = strcmp(route, "reopened") == 0;
    int fd = *route == '/' ? open(route, O_RDONLY)
             : strcmp(route, "copied") == 0 ? fcntl(0, F_DUPFD, 600)
             : strcmp(route, "received") == 0 ? passed(0) : 0;
    char buffer[4096];
    for (int i = 0; i < 1100; i++) {
        fd = reopens ? open("readings", O_RDWR) : fd;
        CHECK(read(fd, buffer, sizeof buffer) == 5 && (!reopens || close(fd) == 0));
    }
}
C
mkfifo readings
for route in inherited copied received /dev/stdin reopened; do
    timeout "$patience_s" sh -c 'exec ./app 1<>readings' &
    trace --min-wait-time 0 ./app "$route" <>readings
    wait
    expect "$route $(report '.findings | map(.message)')" "$route \[\]"
    expect "$route $(report '.findings | map(.message)' --from 0)" "$route \[\]"
done
