#!/bin/bash
# about: Each of these loops keeps a core busy for nothing, and is named with its errno if it has one.
. "${0%/*}/../case.sh"
compile server <<'C'
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include "tests/cases/case.h"
static struct sockaddr_un here = {AF_UNIX, "socket"};
static int listener, ends[2], set;
static struct epoll_event event = {EPOLLIN};
NOINLINE void read_the_end(void) { char c; CHECK(epoll_wait(set, &event, 1, -1) == 1 && read(ends[0], &c, 1) == 0); }
NOINLINE void read_too_soon(void) { char c; CHECK(read(ends[0], &c, 1) < 0); }
NOINLINE void admit(void)
{
    CHECK(epoll_wait(set, &event, 1, -1) == 1 && accept(listener, NULL, NULL) < 0);
    CHECK(write(2, "cannot accept\n", 14) > 0);
}
NOINLINE void reconnect(void)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(connect(fd, (void *)&here, sizeof here) < 0 && close(fd) == 0);
}
NOINLINE void ask_for_child(void) { CHECK(waitpid(-1, NULL, WNOHANG) == 0); }
NOINLINE void log_the_end(void)
{
    char c;
    CHECK(epoll_wait(set, &event, 1, -1) == 1 && read(ends[0], &c, 1) == 0 && write(2, "gone\n", 5) == 5);
}
NOINLINE void log_the_error(void) { CHECK(accept(listener, NULL, NULL) < 0 && write(2, "failed\n", 7) == 7); }
NOINLINE void await_whole_header(void)
{
    char header[8];
    CHECK(epoll_wait(set, &event, 1, -1) == 1 && recv(ends[0], header, 8, MSG_PEEK) == 3);
}
NOINLINE void log_the_departure(void)
{
    CHECK(epoll_wait(set, &event, 1, -1) == 1 && send(ends[0], "?", 1, MSG_NOSIGNAL) < 0 && write(2, "gone\n", 5) == 5);
}
int main(int count, char **words)
{
    void (*turns[])(void) = {read_the_end, read_too_soon, admit, reconnect, ask_for_child, log_the_end, log_the_error,
                             await_whole_header, log_the_departure};
    void (*turn)(void) = turns[atoi(words[1])];
    unlink("socket");
    listener = socket(AF_UNIX, SOCK_STREAM, 0), set = epoll_create1(0);
    CHECK(bind(listener, (void *)&here, sizeof here) == 0 && pipe2(ends, O_NONBLOCK) == 0);
    if (turn == await_whole_header || turn == log_the_departure)
        CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && write(ends[1], "GET", 3) == 3);
    if (turn == log_the_end || turn == log_the_error || turn == log_the_departure)
        CHECK(dup2(open("/dev/null", O_WRONLY), 2) == 2);
    if (turn == read_the_end || turn == log_the_end || turn == await_whole_header || turn == log_the_departure)
        CHECK(close(ends[1]) == 0 && epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &event) == 0);
    if (turn == admit) {
        CHECK(listen(listener, 1) == 0 && epoll_ctl(set, EPOLL_CTL_ADD, listener, &event) == 0);
        CHECK(connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&here, sizeof here) == 0);
        CHECK(dup2(open("/dev/null", O_WRONLY), 2) == 2);
        CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 1024}) == 0);
    }
    if (turn == ask_for_child && !fork())
        close(ends[1]), fcntl(ends[0], F_SETFL, 0), _exit(read(ends[0], &count, 1));
    while (clock() < CLOCKS_PER_SEC * 0.35)
        for (int i = 0; i < 100; i++)
            turn();
}
C
way=0
for expected in 'read_the_end *read kept returning*' 'read_too_soon *EAGAIN*' 'admit *accept*EMFILE*' \
    'reconnect *ECONNREFUSED*' 'ask_for_child *waitpid*' 'log_the_end *read kept returning*' \
    'log_the_error *accept*EINVAL*' 'await_whole_header *epoll_wait kept returning*' 'log_the_departure *send*EPIPE*'; do
    trace ./server $((way++))
    expect "$(report '.findings[] | select(.kind == "spin") | .message')" "$expected% of a core*"
done
