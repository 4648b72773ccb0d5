// about: A server is handed a descriptor with each request, and never closes it.
// truth: take_request drops what recvmsg or recvmmsg gave it.
// exit: 0
// finding: fd-leak take_request
// report: .files[] | select(.path | endswith("/shared.buffer")) | .still_open => 200
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "tests/cases/case.h"

static _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
static char byte;
static struct iovec data = {&byte, 1};
static struct mmsghdr one = {.msg_hdr = {.msg_iov = &data,
                                         .msg_iovlen = 1,
                                         .msg_control = control,
                                         .msg_controllen = sizeof control}};

NOINLINE void send_request(int to, int fd)
{
    struct cmsghdr *part = CMSG_FIRSTHDR(&one.msg_hdr);
    *part = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(part), &fd, sizeof fd);
    CHECK(sendmsg(to, &one.msg_hdr, 0) == 1);
}

NOINLINE void take_request(int from, int in_a_batch)
{
    CHECK((in_a_batch ? recvmmsg(from, &one, 1, 0, NULL) : recvmsg(from, &one.msg_hdr, 0)) == 1);
}

int main(void)
{
    int ends[2], buffer = open("shared.buffer", O_RDWR | O_CREAT, 0600);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    for (int i = 0; i < 200; i++) {
        send_request(ends[0], buffer);
        take_request(ends[1], i % 2);
        usleep(1000);
    }
    CHECK(close(buffer) == 0);
}
