/* Sockets. */
#include "preload/hooks/io_shapes.h"

#define BUFFER(qualifier) int fd, qualifier void *data, size_t bytes
#define PEER __SOCKADDR_ARG peer, socklen_t *peer_bytes

CREATE(socket, io_socket_name(domain, type), (int domain, int type, int protocol),
       (domain, type, protocol))
WRAP(int, socketpair, (int domain, int type, int protocol, int fds[2]),
     (domain, type, protocol, fds), BY_NAME("socketpair", io_socket_name(domain, type)),
     io_end_pair(&io, result, fds))

/* A connection is named after the address that accepted it, so that all clients add up. */
#define ACCEPT(name, ...) \
    WRAP(int, name, __VA_ARGS__, BY_FD(#name, CREATE), io_end_open(&io, result))

ACCEPT(accept, (int fd, PEER), (fd, peer, peer_bytes))
ACCEPT(accept4, (int fd, PEER, int flags), (fd, peer, peer_bytes, flags))

#define ADDRESS(name)                                                                              \
    WRAP(int, name, (int fd, __CONST_SOCKADDR_ARG address, socklen_t bytes), (fd, address, bytes), \
         BY_FD(#name, OTHER), io_end_address(&io, result, address.__sockaddr__, bytes))

ADDRESS(connect)
ADDRESS(bind)
FD_CALL(shutdown, "shutdown", OTHER, (int fd, int how), (fd, how))

TRANSFER(recv, "recv", READ, (BUFFER(), int flags), (fd, data, bytes, flags))
TRANSFER(__recv_chk, "recv", READ, (BUFFER(), size_t room, int flags),
         (fd, data, bytes, room, flags))
TRANSFER(recvfrom, "recvfrom", READ, (BUFFER(), int flags, PEER),
         (fd, data, bytes, flags, peer, peer_bytes))
TRANSFER(__recvfrom_chk, "recvfrom", READ, (BUFFER(), size_t room, int flags, PEER),
         (fd, data, bytes, room, flags, peer, peer_bytes))
TRANSFER(send, "send", WRITE, (BUFFER(const), int flags), (fd, data, bytes, flags))
TRANSFER(sendto, "sendto", WRITE,
         (BUFFER(const), int flags, __CONST_SOCKADDR_ARG to, socklen_t to_bytes),
         (fd, data, bytes, flags, to, to_bytes))

#define MESSAGE(name, action, qualifier)                                       \
    WRAP(ssize_t, name, (int fd, qualifier struct msghdr *message, int flags), \
         (fd, message, flags), BY_FD(#name, action),                           \
         io_end_vector(&io, result, result > 0 ? message->msg_iov : NULL,      \
                       result > 0 ? message->msg_iovlen : 0))

MESSAGE(recvmsg, READ, )
MESSAGE(sendmsg, WRITE, const)

static ssize_t bytes_of(const struct mmsghdr *messages, int count)
{
    ssize_t bytes = count < 0 ? -1 : 0;
    for (int i = 0; i < count; i++)
        bytes += messages[i].msg_len;
    return bytes;
}

#define BATCH int fd, struct mmsghdr *messages, unsigned count, int flags
#define MESSAGES(name, action, ...)                    \
    WRAP(int, name, __VA_ARGS__, BY_FD(#name, action), \
         io_end_transfer(&io, bytes_of(messages, result), NULL, 0))

MESSAGES(recvmmsg, READ, (BATCH, struct timespec *limit), (fd, messages, count, flags, limit))
MESSAGES(sendmmsg, WRITE, (BATCH), (fd, messages, count, flags))
