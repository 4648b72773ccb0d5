/* Lookups of hosts, users and groups. They can wait for a server for seconds, in calls that libc
 * makes for itself. A name that does not exist is recorded as ENOENT. */
#include <grp.h>
#include <netdb.h>
#include <pwd.h>

#include "preload/hooks/io_shapes.h"

#define LOOKING_UP(name, database, key) \
    struct io_call io;                  \
    io_begin_lookup(&io, IO_TYPE(#name, OTHER), database, key, CALLER)

static int errno_of_status(int status)
{
    switch (status) {
    case 0:
        return 0;
    case EAI_SYSTEM:
        return errno;
    case EAI_NONAME:
    case EAI_NODATA:
    case EAI_ADDRFAMILY:
    case EAI_SERVICE:
        return ENOENT;
    case EAI_AGAIN:
        return EAGAIN;
    case EAI_MEMORY:
        return ENOMEM;
    case EAI_FAIL:
        return EIO;
    default:
        return EINVAL;
    }
}

/* These two only convert numbers when their flags say so, which servers do for each connection. */

HOOK int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                     struct addrinfo **out)
{
    if (hints && (hints->ai_flags & AI_NUMERICHOST))
        return REAL(getaddrinfo)(host, service, hints, out);
    LOOKING_UP(getaddrinfo, "host", host);
    int status = REAL(getaddrinfo)(host, service, hints, out);
    io_end_lookup(&io, errno_of_status(status));
    return status;
}

HOOK int getnameinfo(const struct sockaddr *address, socklen_t bytes, char *host,
                     socklen_t host_bytes, char *service, socklen_t service_bytes, int flags)
{
    if (!host || (flags & NI_NUMERICHOST))
        return REAL(getnameinfo)(address, bytes, host, host_bytes, service, service_bytes, flags);
    LOOKING_UP(getnameinfo, "host", NULL);
    int status = REAL(getnameinfo)(address, bytes, host, host_bytes, service, service_bytes, flags);
    io_end_lookup(&io, errno_of_status(status));
    return status;
}

#define LOOKUP(entry, name, database, key, ...)                              \
    WRAP(struct entry *, name, __VA_ARGS__, LOOKING_UP(name, database, key), \
         io_end_lookup(&io, result ? 0 : ENOENT))
/* The forms that fill in the caller's buffer, and return an errno. */
#define LOOKUP_INTO(name, database, key, ...)                       \
    WRAP_REAL(int, name##_r, REAL_OR_ENOSYS(name##_r), __VA_ARGS__, \
              LOOKING_UP(name, database, key),                      \
              io_end_lookup(&io, result   ? result                  \
                                 : *found ? 0                       \
                                          : ENOENT))
#define ROOM(entry) struct entry *out, char *buffer, size_t room, struct entry **found
#define INTO out, buffer, room, found
#define NAME const char *name
#define ADDRESS const void *address, socklen_t bytes, int family

LOOKUP(hostent, gethostbyname, "host", name, (NAME), (name))
LOOKUP(hostent, gethostbyname2, "host", name, (NAME, int family), (name, family))
LOOKUP(hostent, gethostbyaddr, "host", NULL, (ADDRESS), (address, bytes, family))
LOOKUP_INTO(gethostbyname, "host", name, (NAME, ROOM(hostent), int *why), (name, INTO, why))
LOOKUP_INTO(gethostbyname2, "host", name, (NAME, int family, ROOM(hostent), int *why),
            (name, family, INTO, why))
LOOKUP_INTO(gethostbyaddr, "host", NULL, (ADDRESS, ROOM(hostent), int *why),
            (address, bytes, family, INTO, why))

/* Without the name, which at a login prompt is sometimes a password. */
LOOKUP(passwd, getpwnam, "user", NULL, (NAME), (name))
LOOKUP(passwd, getpwuid, "user", NULL, (uid_t user), (user))
LOOKUP(group, getgrnam, "group", NULL, (NAME), (name))
LOOKUP(group, getgrgid, "group", NULL, (gid_t group), (group))
LOOKUP_INTO(getpwnam, "user", NULL, (NAME, ROOM(passwd)), (name, INTO))
LOOKUP_INTO(getpwuid, "user", NULL, (uid_t user, ROOM(passwd)), (user, INTO))
LOOKUP_INTO(getgrnam, "group", NULL, (NAME, ROOM(group)), (name, INTO))
LOOKUP_INTO(getgrgid, "group", NULL, (gid_t group, ROOM(group)), (group, INTO))
WRAP(int, getgrouplist, (NAME, gid_t group, gid_t *groups, int *count),
     (name, group, groups, count), LOOKING_UP(getgrouplist, "group", NULL),
     io_end_lookup(&io, result < 0 ? ERANGE : 0))
WRAP(int, initgroups, (NAME, gid_t group), (name, group), LOOKING_UP(initgroups, "group", NULL),
     io_end_lookup(&io, result < 0 ? errno : 0))
