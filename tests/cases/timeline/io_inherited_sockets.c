// about: A socket keeps its name in a process that inherits it through fork or exec, or receives it in a message.
// note: Each kind of socket is written to in a size of its own, once by its maker and once by each of three others.
// env: LIBTRACE_MIN_WAIT_TIME=0
// exit: 0
// sql: select extract_arg(arg_set_id, 'debug.bytes'), count(*), count(distinct extract_arg(arg_set_id, 'debug.path')), rtrim(min(extract_arg(arg_set_id, 'debug.path')), '0123456789') from slice where name = 'write' and extract_arg(arg_set_id, 'debug.caller') glob 'use_all (*' group by 1 order by 1 => 1 4 1 tcp 127.0.0.1:; 2 4 1 tcp 127.0.0.1:; 3 4 1 unix door; 4 4 1 unix door; 5 4 1 udp 127.0.0.1:; 6 4 1 unix socket
// sql: select count(distinct extract_arg(arg_set_id, 'debug.path')) from slice where name = 'write' and extract_arg(arg_set_id, 'debug.path') glob 'tcp *' => 1
#include <arpa/inet.h>
#include <string.h>
#include <sys/un.h>

#include "tests/cases/case.h"

enum { SOCKETS = 6, FIRST_FD = 20 };
static int fds[SOCKETS];

NOINLINE void use_all(void)
{
    for (int i = 0; i < SOCKETS; i++)
        CHECK(write(fds[i], "123456", i + 1) == i + 1);
}

/* Gives the client's end and, for a stream, the accepted one. */
static void connect_pair(struct sockaddr *address, socklen_t bytes, int type, int *ends)
{
    int server = socket(address->sa_family, type, 0);
    CHECK(bind(server, address, bytes) == 0 && (type == SOCK_DGRAM || listen(server, 1) == 0));
    CHECK(getsockname(server, address, &bytes) == 0);
    CHECK(connect(ends[0] = socket(address->sa_family, type, 0), address, bytes) == 0);
    if (type == SOCK_STREAM)
        ends[1] = accept(server, NULL, NULL);
}

/* The sockets come back under new numbers. */
static void pass_through_a_message(void)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fds)] = "", byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *part = CMSG_FIRSTHDR(&message);
    *part = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fds), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(part), fds, sizeof fds);
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(sendmsg(ends[0], &message, 0) == 1 && recvmsg(ends[1], &message, 0) == 1);
    memcpy(fds, CMSG_DATA(part), sizeof fds);
}

static void make_all(void)
{
    struct sockaddr_in tcp = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}},
                       udp = tcp;
    struct sockaddr_un local = {AF_UNIX, "door"};
    int ends[SOCKETS + 1];
    connect_pair((void *)&tcp, sizeof tcp, SOCK_STREAM, ends);
    connect_pair((void *)&local, sizeof local, SOCK_STREAM, ends + 2);
    connect_pair((void *)&udp, sizeof udp, SOCK_DGRAM, ends + 4);
    CHECK(unlink("door") == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends + 5) == 0);
    for (int i = 0; i < SOCKETS; i++)
        CHECK(dup2(ends[i], fds[i]) == fds[i]);
}

int main(int argc, char **argv)
{
    for (int i = 0; i < SOCKETS; i++)
        fds[i] = FIRST_FD + i;
    if (argc == 1)
        make_all();
    use_all();
    if (argc > 1)
        return 0;
    pid_t child = fork();
    if (!child) {
        use_all();
        _exit(execl(argv[0], argv[0], "again", (char *)NULL));
    }
    reap(child, 0);
    pass_through_a_message();
    use_all();
}
