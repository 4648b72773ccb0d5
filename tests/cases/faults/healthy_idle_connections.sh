#!/bin/bash
# about: A server closes most connections, and some stay idle. Those are lost only if nothing waits for them.
. "${0%/*}/../case.sh"
compile server <<'C'
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include "tests/cases/case.h"
static int idle;
static struct pollfd list[64];
static fd_set set;
NOINLINE int admit(void)
{
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    CHECK(fd >= 0);
    return fd;
}
static void *await_request(void *fd) { return poll(&(struct pollfd){(long)fd, POLLIN}, 1, -1), NULL; }
int main(int count, char **words)
{
    char way = *words[1];
    int epoll = epoll_create1(0);
    for (int client = 0; client < 120; client++) {
        long fd = admit();
        if (way == 'f' ? client < 8 : client % 10 == 3) {
            list[idle++] = (struct pollfd){fd, POLLIN};
            FD_SET(fd, &set);
            if (way == 'e' || way == 'd')
                CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN}) == 0);
            if (way == 'd')
                CHECK(epoll_ctl(epoll, EPOLL_CTL_DEL, fd, NULL) == 0);
            if (way == 't')
                start(await_request, (void *)fd);
        } else {
            close(fd);
        }
        fd_set ready = set;
        if (way == 's')
            select(64, &ready, NULL, NULL, &(struct timeval){0, 2000});
        else
            poll(list, way == 'p' ? idle : 0, 2);
    }
}
C
for way in filled-at-the-start poll select epoll threads; do
    trace ./server $way
    expect "$way$(report '.findings[].message')" $way
done
trace ./server dropped-from-epoll
expect "$(report '.findings[] | .kind, .function, .descriptors')" 'fd-leak admit 12'
