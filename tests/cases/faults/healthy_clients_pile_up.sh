#!/bin/bash
# about: Each connected client has a buffer. That is growth only if it stays after the client has gone.
. "${0%/*}/../case.sh"
compile server <<'C'
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include "tests/cases/case.h"
enum { CLIENTS = 200, BUFFER_BYTES = 16384 };
static struct sockaddr_un here = {AF_UNIX, "socket"};
static struct pollfd list[CLIENTS];
char *buffers[CLIENTS];
NOINLINE void admit(int listener, int client)
{
    list[client] = (struct pollfd){accept(listener, NULL, NULL), 0};
    buffers[client] = memset(malloc(BUFFER_BYTES), 1, BUFFER_BYTES);
}
int main(int count, char **words)
{
    unlink("socket");
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(listener, (void *)&here, sizeof here) == 0 && listen(listener, 1) == 0);
    for (int client = 0; client < CLIENTS; client++) {
        int peer = socket(AF_UNIX, SOCK_STREAM, 0);
        CHECK(connect(peer, (void *)&here, sizeof here) == 0);
        admit(listener, client);
        if (strcmp(words[1], "gone") == 0)
            close(peer), close(list[client].fd), list[client].fd = -1;
        static struct pollfd all[2 * CLIENTS];
        all[2 * client] = list[client];
        all[2 * client + 1] = (struct pollfd){list[client].fd < 0 ? -1 : peer};
        CHECK(poll(all, 2 * client + 2, 4) == 0);
    }
}
C
trace ./server connected
expect "$(report '.findings[].message')" ''
trace ./server gone
expect "$(report '.findings[] | .kind, .function')" 'growth admit'
