// about: A client asks a server through a proxy, over TCP on loopback. Another client keeps the same proxy busy.
// exit: 0
// finding: none
// report: [.critical_path.parts[] | select(.kind == "calls")][0] | .function, .call => query_database usleep
// report: [.critical_path.parts[] | select(.function == "query_database").time_ns] | add > 1200e6 => true
// report: [.critical_path.parts[] | select(.function == "check_health").time_ns] | add < 500e6 => true
// truth: The client's 50 requests each wait 40 ms for query_database, two processes away.
// decoys: The proxy spends its life in poll. The monitor wakes it far more often than the server does.
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>

#include "tests/cases/case.h"

static struct sockaddr_in server_address, proxy_address;
static char byte;

static int listen_anywhere(struct sockaddr_in *address)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    *address = (struct sockaddr_in){AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    CHECK(bind(fd, (void *)address, sizeof *address) == 0 && listen(fd, 4) == 0);
    CHECK(getsockname(fd, (void *)address, &(socklen_t){sizeof *address}) == 0);
    return fd;
}

static int dial(const struct sockaddr_in *address)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(fd, (const void *)address, sizeof *address) == 0);
    return fd;
}

static int pass(int from, int to)
{
    return read(from, &byte, 1) == 1 && write(to, &byte, 1) == 1;
}

NOINLINE void query_database(void)
{
    CHECK(usleep(40000) == 0);
}

NOINLINE void serve(int listener)
{
    for (int fd = accept(listener, NULL, NULL); read(fd, &byte, 1) == 1;) {
        query_database();
        CHECK(write(fd, &byte, 1) == 1);
    }
}

NOINLINE void forward(int listener)
{
    int client = accept(listener, NULL, NULL), monitor = accept(listener, NULL, NULL);
    int server = dial(&server_address), to[] = {server, client, monitor};
    struct pollfd from[] = {{client, POLLIN, 0}, {server, POLLIN, 0}, {monitor, POLLIN, 0}};
    while (poll(from, 3, -1) > 0)
        for (int i = 0; i < 3; i++)
            if (from[i].revents && !pass(from[i].fd, to[i]))
                return;
}

NOINLINE void check_health(UNUSED int unused)
{
    for (int fd = dial(&proxy_address); write(fd, &byte, 1) == 1 && read(fd, &byte, 1) == 1;)
        usleep(7000);
}

static pid_t spawn(void (*body)(int), int fd)
{
    pid_t pid = fork();
    if (!pid) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        body(fd);
        _exit(0);
    }
    return pid;
}

int main(void)
{
    spawn(serve, listen_anywhere(&server_address));
    spawn(forward, listen_anywhere(&proxy_address));
    int fd = dial(&proxy_address);
    spawn(check_health, 0);
    for (int i = 0; i < 50; i++)
        CHECK(write(fd, &byte, 1) == 1 && read(fd, &byte, 1) == 1);
    SAY("done");
}
