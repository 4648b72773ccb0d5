#include "preload/io/file_kind.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "preload/base/sys.h"

static enum file_kind kind_of_socket(int fd)
{
    int type = SOCK_STREAM;
    socklen_t bytes = sizeof type;
    SYS(getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &bytes);
    return type == SOCK_STREAM ? FILE_STREAM_SOCKET : FILE_MESSAGE_SOCKET;
}

/* Linux's list of devices fixes these numbers, from /dev/mem to /dev/urandom. */
static enum file_kind kind_of_device(dev_t device)
{
    bool is_endless = device >= makedev(1, 1) && device <= makedev(1, 9);
    return is_endless ? FILE_ENDLESS : FILE_DEVICE;
}

/* A file that takes up room is stored, which spares most files the second call. */
static enum file_kind kind_of_file(int fd, const struct stat *status)
{
    struct statfs system;
    if (status->st_blocks || SYS(fstatfs, fd, &system) < 0)
        return FILE_STORED;
    switch (system.f_type) {
    case PROC_SUPER_MAGIC:
    case SYSFS_MAGIC:
    case CGROUP_SUPER_MAGIC:
    case CGROUP2_SUPER_MAGIC:
    case DEBUGFS_MAGIC:
    case TRACEFS_MAGIC:
        return FILE_KERNEL;
    case ANON_INODE_FS_MAGIC:
        return FILE_EVENTS;
    default:
        return FILE_STORED;
    }
}

COLD enum file_kind file_kind_from_kernel(int fd)
{
    struct stat status;
    if (SYS(newfstatat, fd, "", &status, AT_EMPTY_PATH) < 0)
        return FILE_UNKNOWN;
    switch (status.st_mode & S_IFMT) {
    case S_IFREG:
    case S_IFDIR:
    case S_IFLNK:
        return kind_of_file(fd, &status);
    case S_IFBLK:
        return FILE_STORED;
    case S_IFCHR:
        return kind_of_device(status.st_rdev);
    case S_IFIFO:
        return FILE_PIPE;
    case S_IFSOCK:
        return kind_of_socket(fd);
    default:
        return FILE_EVENTS;
    }
}
