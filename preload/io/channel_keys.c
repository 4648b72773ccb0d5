#include "preload/io/channel_keys.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "preload/io/socket_names.h"
#include "preload/recording/names.h"

enum { FIFO_NAME_BITS = 32, EVENTFD_MAKERS = 64 };

/* All eventfds have one inode, so each goes by its number and by the process that made it. A forked
 * child inherits this. */
static _Atomic ref eventfd_makers[EVENTFD_MAKERS];

/* `number` is that of getsockname or getpeername. */
static long ask_for_address(long number, int fd, struct endpoint *address)
{
    *address = (struct endpoint){.bytes = sizeof address->local};
    return sys_call(number, fd, (long)&address->any, (long)&address->bytes, 0, 0, 0);
}

/* An IPv4 address comes out the same when an IPv6 socket tells it. */
static uint64_t host_and_port(const struct endpoint *address)
{
    uint32_t host = address->any.sa_family == AF_INET ? address->v4.sin_addr.s_addr
                                                      : address->v6.sin6_addr.s6_addr32[3];
    return (uint64_t)host << 16 | address->v4.sin_port;
}

/* 0 if it has no name. */
static uint64_t hash_of_local(const struct sockaddr_un *local, socklen_t bytes)
{
    size_t start = offsetof(struct sockaddr_un, sun_path);
    size_t length = (bytes < sizeof *local ? bytes : sizeof *local) - start;
    uint64_t hash = 0;
    for (size_t i = 0; bytes > start && i < length && (!i || local->sun_path[i]); i++)
        hash = key_mix(hash, (uint8_t)local->sun_path[i]);
    return hash;
}

static stamp_key two_way(uint64_t own, uint64_t peer)
{
    return own < peer ? stamp_key_of(KEY_SOCKET, own, peer) | CHANNEL_TWO_WAY
                      : stamp_key_of(KEY_SOCKET, peer, own) | CHANNEL_TWO_WAY | CHANNEL_SIDE;
}

/* A listener may have every address, so only its port counts. */
stamp_key channel_key_of_listener(const struct sockaddr *address, socklen_t bytes)
{
    uint64_t name = 0;
    if (bytes >= sizeof(sa_family_t) && address->sa_family == AF_UNIX)
        name = hash_of_local((const void *)address, bytes);
    else if (bytes >= sizeof(struct sockaddr_in) &&
             (address->sa_family == AF_INET || address->sa_family == AF_INET6))
        name = ((const struct sockaddr_in *)(const void *)address)->sin_port;
    return name ? stamp_key_of(KEY_LISTENER, name, 0) | CHANNEL_TWO_WAY : CHANNEL_NONE;
}

static uint32_t inode_of(int fd)
{
    struct stat status;
    return SYS(newfstatat, fd, "", &status, AT_EMPTY_PATH) < 0 ? 0 : (uint32_t)status.st_ino;
}

void channel_keys_note_pair(const int *fds)
{
    struct stamps *table = current->path.head && descriptors_tracked() ? stamps_table() : NULL;
    if (!table)
        return;
    uint64_t first = inode_of(fds[0]), second = inode_of(fds[1]);
    STORE(&table->socket_pairs[first % SOCKET_PAIRS], first << 32 | second);
    STORE(&table->socket_pairs[second % SOCKET_PAIRS], second << 32 | first);
}

static stamp_key key_of_pair(int fd)
{
    struct stamps *table = stamps_table();
    uint32_t own = inode_of(fd);
    uint64_t pair = table ? LOAD(&table->socket_pairs[own % SOCKET_PAIRS]) : 0;
    return own && pair >> 32 == own ? two_way(own, (uint32_t)pair) : CHANNEL_NONE;
}

/* The kernel does not tell a local socket's peer. Both ends know the listener's name, though, and
 * the process that connected. */
static stamp_key key_of_local(int fd, const struct endpoint *own, const struct endpoint *peer)
{
    uint64_t own_name = hash_of_local(&own->local, own->bytes);
    uint64_t peer_name = hash_of_local(&peer->local, peer->bytes);
    if (own_name && peer_name)
        return two_way(own_name, peer_name);
    if (peer_name)
        return two_way((uint32_t)tracer.pid, peer_name);
    if (!own_name)
        return key_of_pair(fd);
    struct ucred client;
    socklen_t bytes = sizeof client;
    return SYS(getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &client, &bytes) < 0
               ? CHANNEL_NONE
               : two_way(own_name, (uint32_t)client.pid);
}

static stamp_key key_of_socket(int fd, const struct endpoint *own)
{
    struct endpoint peer;
    if (ask_for_address(SYS_getpeername, fd, &peer) < 0) {
        stamp_key key = channel_key_of_listener(&own->any, own->bytes);
        return key == CHANNEL_NONE ? key : key | CHANNEL_SIDE;
    }
    if (own->any.sa_family == AF_UNIX)
        return key_of_local(fd, own, &peer);
    return own->any.sa_family == AF_INET || own->any.sa_family == AF_INET6
               ? two_way(host_and_port(own), host_and_port(&peer))
               : CHANNEL_NONE;
}

void channel_keys_note_eventfd(int fd)
{
    if (fd >= 0)
        STORE(&eventfd_makers[fd % EVENTFD_MAKERS], tracer.process_ref);
}

void channel_keys_note_fifo(ref path)
{
    if (path)
        recording.header->fifo_names |= 1u << key_mix(0, path) % FIFO_NAME_BITS;
}

/* Asking about each file that is opened would show, so a path is one unless it may be a FIFO's. */
static bool is_plain_file(ref path)
{
    size_t length;
    const char *text = name_text(path, &length);
    uint32_t fifos = LOAD(&recording.header->fifo_names);
    return text && *text == '/' && !(fifos && fifos >> key_mix(0, path) % FIFO_NAME_BITS & 1);
}

stamp_key channel_key_of_pipe(int fd)
{
    struct stat status;
    return SYS(newfstatat, fd, "", &status, AT_EMPTY_PATH) == 0 && S_ISFIFO(status.st_mode)
               ? stamp_key_of(KEY_PIPE, status.st_ino, status.st_dev)
               : CHANNEL_NONE;
}

stamp_key channel_key_from_kernel(int fd, struct known_file file)
{
    bool is_pipe = LOAD(&file.entry->kind) == FILE_PIPE;
    if (!is_pipe && is_plain_file(file.path))
        return CHANNEL_NONE;
    struct endpoint own;
    if (!is_pipe && ask_for_address(SYS_getsockname, fd, &own) == 0)
        return key_of_socket(fd, &own);
    stamp_key key = channel_key_of_pipe(fd);
    if (key != CHANNEL_NONE || descriptors_kind(fd) != FILE_EVENTS)
        return key;
    ref maker = LOAD(&eventfd_makers[fd % EVENTFD_MAKERS]);
    return stamp_key_of(KEY_EVENTS, fd, maker ? maker : tracer.process_ref) | CHANNEL_EVENTS;
}
