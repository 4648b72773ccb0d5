/* dprintf. Since glibc 2.37 it writes by itself, and no longer through the tables of stdio. */
#include <gnu/libc-version.h>
#include <stdarg.h>
#include <stdio.h>

#include "preload/hooks/forwarding.h"
#include "preload/hooks/io_shapes.h"

enum { FIRST_DIRECT_MINOR = 37, NOT_FORTIFIED = -1 };

HOOK int __dprintf_chk(int fd, int level, const char *format, ...);
HOOK int __vdprintf_chk(int fd, int level, const char *format, va_list arguments);

static COLD unsigned glibc_minor_version(void)
{
    __typeof__(&gnu_get_libc_version) version = real_find("gnu_get_libc_version", NULL, NULL);
    unsigned minor = 0;
    for (const char *digit = version ? version() + sizeof "2." - 1 : "";
         *digit >= '0' && *digit <= '9'; digit++)
        minor = minor * 10 + (*digit - '0');
    return minor;
}

static bool writes_directly(void)
{
    static _Atomic enum { UNKNOWN, THROUGH_STDIO, DIRECTLY } way;
    if (UNLIKELY(LOAD(&way) == UNKNOWN))
        STORE(&way, glibc_minor_version() >= FIRST_DIRECT_MINOR ? DIRECTLY : THROUGH_STDIO);
    return LOAD(&way) == DIRECTLY;
}

static int print(int fd, int level, const char *format, va_list arguments)
{
    return level == NOT_FORTIFIED ? REAL(vdprintf)(fd, format, arguments)
                                  : REAL(__vdprintf_chk)(fd, level, format, arguments);
}

/* The whole call stands for its write, under the name that older glibc gives it. */
static int traced_print(int fd, int level, const char *format, va_list arguments,
                        const struct unwind_origin *origin)
{
    if (!writes_directly())
        return print(fd, level, format, arguments);
    struct io_call io;
    io_begin_fd(&io, IO_TYPE("write", WRITE), fd, origin);
    int written = print(fd, level, format, arguments);
    if (written)
        io_end_transfer(&io, written, NULL, 0);
    else
        io_discard(&io);
    return written;
}

HOOK int vdprintf(int fd, const char *format, va_list arguments)
{
    return traced_print(fd, NOT_FORTIFIED, format, arguments, CALLER);
}

int __vdprintf_chk(int fd, int level, const char *format, va_list arguments)
{
    return traced_print(fd, level, format, arguments, CALLER);
}

static int traced_dprintf(int fd, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int written = traced_print(fd, NOT_FORTIFIED, format, arguments, CALLER);
    va_end(arguments);
    return written;
}

/* A library may have a dprintf of its own, most often for logging, with any arguments at all. */
__attribute__((used)) static void *choose_dprintf(void)
{
    static _Atomic bool is_libcs;
    const struct link_map *owner = NULL;
    void *next = LOAD(&is_libcs) ? NULL : real_find("dprintf", NULL, &owner);
    if (next && !real_find_in(owner, "__libc_start_main", NULL))
        return next;
    STORE(&is_libcs, true);
    return traced_dprintf;
}

FORWARDING_HOOK(dprintf, choose_dprintf);

int __dprintf_chk(int fd, int level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int written = traced_print(fd, level, format, arguments, CALLER);
    va_end(arguments);
    return written;
}
