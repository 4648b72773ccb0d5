/* Sockets. */
#include "preload/hooks/io_shapes.h"
#include "preload/io/socket_names.h"

#define BUFFER(qualifier) int fd, qualifier void *data, size_t bytes
#define PEER __SOCKADDR_ARG peer, socklen_t *peer_bytes

CREATE(socket, socket_name_of_kind(domain, type), (int domain, int type, int protocol),
       (domain, type, protocol))
WRAP(int, socketpair, (int domain, int type, int protocol, int fds[2]),
     (domain, type, protocol, fds), BY_NAME("socketpair", socket_name_of_kind(domain, type)),
     io_end_pair(&io, result, fds);
     if (result == 0 && io.call.thread) channel_keys_note_pair(fds))

#define ACCEPT(name, ...) \
    WRAP(int, name, __VA_ARGS__, BY_FD_WITH(#name, CREATE, TRAIT_ACCEPTS), io_end_open(&io, result))

ACCEPT(accept, (int fd, PEER), (fd, peer, peer_bytes))
ACCEPT(accept4, (int fd, PEER, int flags), (fd, peer, peer_bytes, flags))

#define ADDRESS(name, before)                                                                      \
    WRAP(int, name, (int fd, __CONST_SOCKADDR_ARG address, socklen_t bytes), (fd, address, bytes), \
         before;                                                                                   \
         BY_FD(#name, OTHER), io_end_address(&io, result, address.__sockaddr__, bytes))

ADDRESS(connect, channel_connecting(address.__sockaddr__, bytes))
ADDRESS(bind, )
WRAP(int, listen, (int fd, int backlog), (fd, backlog), BY_FD("listen", OTHER),
     io_end_listen(&io, result))
WRAP(int, shutdown, (int fd, int how), (fd, how), struct io_call io;
     io_begin_shutdown(&io, IO_TYPE("shutdown", OTHER), fd, CALLER), io_end(&io, result))

#define RECEIVE(name, label, ...)                                                            \
    WRAP(ssize_t, name, __VA_ARGS__, BY_FD(label, READ),                                     \
         (flags & MSG_PEEK && result > 0 ? io_end_peek : io_end_transfer)(&io, result, data, \
                                                                          bytes))

RECEIVE(recv, "recv", (BUFFER(), int flags), (fd, data, bytes, flags))
RECEIVE(__recv_chk, "recv", (BUFFER(), size_t room, int flags), (fd, data, bytes, room, flags))
RECEIVE(recvfrom, "recvfrom", (BUFFER(), int flags, PEER),
        (fd, data, bytes, flags, peer, peer_bytes))
RECEIVE(__recvfrom_chk, "recvfrom", (BUFFER(), size_t room, int flags, PEER),
        (fd, data, bytes, room, flags, peer, peer_bytes))
TRANSFER(send, "send", WRITE, (BUFFER(const), int flags), (fd, data, bytes, flags))
TRANSFER(sendto, "sendto", WRITE,
         (BUFFER(const), int flags, __CONST_SOCKADDR_ARG to, socklen_t to_bytes),
         (fd, data, bytes, flags, to, to_bytes))

WRAP(ssize_t, sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags),
     BY_FD("sendmsg", WRITE), io_end_message(&io, result, message))

HOOK ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    BY_FD("recvmsg", READ);
    ssize_t moved = REAL(recvmsg)(fd, message, flags);
    io_end_message(&io, moved, message);
    if (moved >= 0)
        io_receive_descriptors(&io, message);
    return moved;
}

static ssize_t bytes_of(const struct mmsghdr *messages, int count)
{
    ssize_t bytes = count < 0 ? -1 : 0;
    for (int i = 0; i < count; i++)
        bytes += messages[i].msg_len;
    return bytes;
}

WRAP(int, sendmmsg, (int fd, struct mmsghdr *messages, unsigned count, int flags),
     (fd, messages, count, flags), BY_FD("sendmmsg", WRITE),
     io_end_transfer(&io, bytes_of(messages, result), NULL, 0))

HOOK int recvmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags,
                  struct timespec *limit)
{
    BY_FD("recvmmsg", READ);
    int received = REAL(recvmmsg)(fd, messages, count, flags, limit);
    io_end_transfer(&io, bytes_of(messages, received), NULL, 0);
    for (int i = 0; i < received; i++)
        io_receive_descriptors(&io, &messages[i].msg_hdr);
    return received;
}
