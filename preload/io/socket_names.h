/* What a socket is called: its kind, and the address that it was connected or bound to. A
 * connection is named after the listener that accepted it, so that all clients add up. */
#pragma once

#include <sys/socket.h>

#include "preload/thread/thread.h"
#include <netinet/in.h>
#include <sys/un.h>

/* One end of a socket. `bytes` is 0 if it has no address. */
struct endpoint {
    socklen_t bytes;
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    };
};

/* The name of a socket that has no address yet. */
const char *socket_name_of_kind(int domain, int type);

/* Returns `name` with this address in place of any earlier one, or 0 if we cannot spell that. */
ref socket_name_with_address(struct thread *thread, ref name, const struct sockaddr *address,
                             socklen_t bytes);

/* The same with the socket's own address, whose port the kernel may have chosen. */
ref socket_name_with_own_address(struct thread *thread, ref name, int fd);

/* For a socket that was inherited or received. */
ref socket_name_from_kernel(struct thread *thread, int fd);
