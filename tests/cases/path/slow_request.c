// about: A server asks a database for each request, and one of forty takes long.
// exit: 0
// finding: stall ask_database
// report: .findings[] | select(.function == "ask_database").waited_for.function => scan_table
// truth: The database spent 0.6 s in scan_table.
// decoys: The client pauses between its requests, for longer in all.
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "tests/cases/case.h"

enum { REQUESTS = 40, SLOW_ONE = 25 };

static char byte;

NOINLINE void scan_table(void)
{
    CHECK(usleep(600000) == 0);
}

NOINLINE void run_database(int fd)
{
    for (int i = 0; read(fd, &byte, 1) == 1; i++) {
        if (i == SLOW_ONE)
            scan_table();
        CHECK(write(fd, &byte, 1) == 1);
    }
}

NOINLINE void ask_database(int fd)
{
    CHECK(write(fd, &byte, 1) == 1 && read(fd, &byte, 1) == 1);
}

NOINLINE void run_server(int listener)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pid_t database = fork();
    close(ends[!database ? 0 : 1]);
    if (!database) {
        run_database(ends[1]);
        return;
    }
    for (int i = 0; i < REQUESTS && poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1) == 1; i++) {
        int client = accept(listener, NULL, NULL);
        ask_database(ends[0]);
        CHECK(write(client, &byte, 1) == 1 && close(client) == 0);
    }
    close(ends[0]);
    reap(database, 0);
}

int main(void)
{
    struct sockaddr_un address = {AF_UNIX, "requests"};
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(listener, (void *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    pid_t server = fork();
    if (!server) {
        run_server(listener);
        return 0;
    }
    for (int i = 0; i < REQUESTS; i++) {
        int fd = socket(AF_UNIX, SOCK_STREAM, 0);
        CHECK(usleep(20000) == 0 && connect(fd, (void *)&address, sizeof address) == 0);
        CHECK(read(fd, &byte, 1) == 1 && close(fd) == 0);
    }
    reap(server, 0);
    CHECK(unlink(address.sun_path) == 0);
}
