#!/bin/bash
# about: A server gains clients all through its run and closes none. That is a leak only if it has stopped using them.
. "${0%/*}/../case.sh"
compile server <<'C'
#include <sys/socket.h>
#include "tests/cases/case.h"
enum { CLIENTS = 300 }; /* their descriptors go past the first page of the library's table */
static int ends[CLIENTS][2];
NOINLINE void admit(int client) { CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends[client]) == 0); }
static void talk(int client)
{
    char text[300] = "";
    CHECK(write(ends[client][0], text, sizeof text) > 0 && read(ends[client][1], text, sizeof text) > 0);
}
int main(int count, char **words)
{
    for (int client = 0; client < CLIENTS; client++, usleep(2000))
        admit(client), talk(client);
    for (int client = CLIENTS; count > 1 && client-- > 0;)
        talk(client);
}
C
trace ./server
expect "$(report '.findings[] | .kind, .function, .descriptors')" 'fd-leak admit 600'
trace ./server goes_on
expect "$(report '.findings | map(.message)')" '\[\]'
