#include "preload/io/socket_names.h"

#include <netinet/in.h>
#include <string.h>
#include <sys/un.h>

#include "preload/format/text.h"
#include "preload/recording/names.h"

enum { IPV6_GROUPS = 8 };

const char *socket_name_of_kind(int domain, int type)
{
    type &= ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (domain == AF_UNIX)
        return "unix socket";
    if ((domain != AF_INET && domain != AF_INET6) || (type != SOCK_STREAM && type != SOCK_DGRAM))
        return "socket";
    return type == SOCK_STREAM ? "tcp socket" : "udp socket";
}

/* The first run of zeros is left out. */
static void describe_ipv6(struct text *text, const uint16_t *groups)
{
    int gap = 0, gap_end;
    while (gap < IPV6_GROUPS && groups[gap])
        gap++;
    for (gap_end = gap; gap_end < IPV6_GROUPS && !groups[gap_end];)
        gap_end++;
    text_add(text, "[");
    for (int i = 0; i < IPV6_GROUPS; i++) {
        text_add(text, i == gap ? "::" : i && (i < gap || i > gap_end) ? ":" : "");
        if (i < gap || i >= gap_end)
            text_add_number(text, ntohs(groups[i]), 16, 1);
    }
    text_add(text, "]");
}

static bool describe_address(struct text *text, const struct sockaddr *address, socklen_t bytes)
{
    const struct sockaddr_in *v4 = (const void *)address;
    const struct sockaddr_in6 *v6 = (const void *)address;
    const struct sockaddr_un *local = (const void *)address;
    size_t path_offset = offsetof(struct sockaddr_un, sun_path);
    if (bytes > path_offset && address->sa_family == AF_UNIX) {
        bool abstract = !*local->sun_path;
        text_add(text, abstract ? "@" : "");
        text_add_bytes(text, local->sun_path + abstract,
                       strnlen(local->sun_path + abstract, bytes - path_offset - abstract));
        return true;
    }
    if (bytes >= sizeof *v4 && address->sa_family == AF_INET) {
        for (int i = 0; i < 4; i++) {
            text_add(text, i ? "." : "");
            text_add_number(text, ((const uint8_t *)&v4->sin_addr)[i], 10, 1);
        }
    } else if (bytes >= sizeof *v6 && address->sa_family == AF_INET6) {
        describe_ipv6(text, v6->sin6_addr.s6_addr16);
    } else {
        return false;
    }
    text_add(text, ":");
    text_add_number(text, ntohs(v4->sin_port), 10, 1);
    return true;
}

/* The address replaces the word "socket" in `kind`, or an earlier address. The text is empty if the
 * address cannot be spelt. */
static struct text spell(struct thread *thread, const char *kind, size_t length,
                         const struct sockaddr *address, socklen_t bytes)
{
    const char *space = memchr(kind, ' ', length);
    struct text text = text_in(thread->scratch.path, sizeof thread->scratch.path);
    text_add_bytes(&text, kind, space ? (size_t)(space - kind) : length);
    text_add(&text, " ");
    if (!describe_address(&text, address, bytes))
        text.length = 0;
    return text;
}

ref socket_name_with_address(struct thread *thread, ref name, const struct sockaddr *address,
                             socklen_t bytes)
{
    size_t length;
    const char *kind = name_text(name, &length);
    struct text text = kind ? spell(thread, kind, length, address, bytes) : (struct text){0};
    return text.length ? name_intern(text.data, text.length) : 0;
}

/* `number` is that of getsockname or getpeername. */
static void ask_for_end(long number, int fd, struct endpoint *end)
{
    *end = (struct endpoint){.bytes = sizeof end->local};
    if (sys_call(number, fd, (long)&end->any, (long)&end->bytes, 0, 0, 0) < 0 ||
        (end->any.sa_family != AF_UNIX && !end->v4.sin_port))
        end->bytes = 0;
    if (end->bytes > sizeof end->local)
        end->bytes = sizeof end->local;
}

ref socket_name_with_own_address(struct thread *thread, ref name, int fd)
{
    struct endpoint own;
    ask_for_end(SYS_getsockname, fd, &own);
    return socket_name_with_address(thread, name, &own.any, own.bytes);
}

/* `look_up` is name_intern or name_find. */
static ref name_end(struct thread *thread, const char *kind, const struct endpoint *end,
                    ref (*look_up)(const char *, size_t))
{
    struct text text = spell(thread, kind, strlen(kind), &end->any, end->bytes);
    return text.length ? look_up(text.data, text.length) : 0;
}

/* The kernel does not say which end of a connection listened. But a process of the tree that
 * listened or connected has left that end's name in the recording, and a client's own port never
 * gets one. */
static ref find_listener(struct thread *thread, const char *kind, struct endpoint *own,
                         const struct endpoint *peer)
{
    ref name = name_end(thread, kind, own, name_find);
    if (own->any.sa_family == AF_INET)
        own->v4.sin_addr.s_addr = INADDR_ANY;
    else
        own->v6.sin6_addr = (struct in6_addr)IN6ADDR_ANY_INIT;
    /* First, since a client in the tree names a listener on every address after just one. */
    ref on_every_address = name_end(thread, kind, own, name_find);
    if (on_every_address || name)
        return on_every_address ? on_every_address : name;
    return name_end(thread, kind, peer, name_find);
}

COLD ref socket_name_from_kernel(struct thread *thread, int fd)
{
    int type = 0;
    socklen_t type_bytes = sizeof type;
    struct endpoint own, peer;
    SYS(getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &type_bytes);
    ask_for_end(SYS_getsockname, fd, &own);
    ask_for_end(SYS_getpeername, fd, &peer);
    int domain = own.any.sa_family;
    const char *kind = socket_name_of_kind(domain, type);
    ref name;
    if (peer.bytes && type == SOCK_STREAM && (domain == AF_INET || domain == AF_INET6)) {
        name = find_listener(thread, kind, &own, &peer);
    } else {
        /* An accepted local connection has its listener's address as its own. */
        name = name_end(thread, kind, type == SOCK_DGRAM ? &peer : &own, name_intern);
        if (!name)
            name = name_end(thread, kind, type == SOCK_DGRAM ? &own : &peer, name_intern);
    }
    return name ? name : name_intern_string(kind);
}
