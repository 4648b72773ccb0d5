/* One-line hooks for I/O. The parameters are found by name: fd, path, folder, data and bytes. */
#pragma once

#include <fcntl.h>

#include "preload/hooks/hook.h"
#include "preload/io/io.h"

#define BY_FD_WITH(label, action, traits) \
    struct io_call io;                    \
    io_begin_fd(&io, IO_TYPE_WITH(label, action, traits), fd, CALLER)
#define BY_FD(label, action) BY_FD_WITH(label, action, 0)
#define BY_PATH_WITH(label, action, folder_fd, traits) \
    struct io_call io;                                 \
    io_begin_path(&io, IO_TYPE_WITH(label, action, traits), folder_fd, path, CALLER)
#define BY_PATH_AT(label, action, folder_fd) BY_PATH_WITH(label, action, folder_fd, 0)
#define BY_PATH(label, action) BY_PATH_AT(label, action, AT_FDCWD)
#define BY_NAME(label, name) \
    struct io_call io;       \
    io_begin_named(&io, IO_TYPE(label, CREATE), name, CALLER)

#define FD_CALL(name, label, action, ...) \
    WRAP(int, name, __VA_ARGS__, BY_FD(label, action), io_end(&io, result))
#define PATH_CALL(type, name, label, ...) \
    WRAP(type, name, __VA_ARGS__, BY_PATH(label, OTHER), io_end(&io, result))
#define AT_CALL(type, name, label, ...) \
    WRAP(type, name, __VA_ARGS__, BY_PATH_AT(label, OTHER, folder), io_end(&io, result))
#define REMOVAL(name, folder_fd, ...)                                                  \
    WRAP(int, name, __VA_ARGS__, BY_PATH_WITH(#name, OTHER, folder_fd, TRAIT_REMOVES), \
         io_end(&io, result))
#define TRANSFER(name, label, action, ...)                 \
    WRAP(ssize_t, name, __VA_ARGS__, BY_FD(label, action), \
         io_end_transfer(&io, result, data, bytes))
/* A new descriptor that has no path. */
#define CREATE(name, what, ...) \
    WRAP(int, name, __VA_ARGS__, BY_NAME(#name, what), io_end_open(&io, result))

/* The result of a call that returns a pointer, as io_end wants it. */
#define OR_FAILED(pointer) ((pointer) ? 0 : -1)
/* And that of a call for which only -1 is a failure: an offset in a device may be negative. */
#define ONLY_MINUS_ONE(result) ((result) == -1 ? -1 : 0)
