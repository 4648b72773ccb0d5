/* Calls that ask about files and folders, or change them without moving data. */
#include <dirent.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utime.h>

#include "preload/hooks/io_shapes.h"
#include "preload/io/descriptors.h"

#define PATH const char *path
#define AT int folder, const char *path

/* The forms with a version come from programs built before glibc 2.33. */
#define STAT_FAMILY(bits)                                                                        \
    PATH_CALL(int, stat##bits, "stat", (PATH, struct stat##bits * out), (path, out))             \
    PATH_CALL(int, lstat##bits, "lstat", (PATH, struct stat##bits * out), (path, out))           \
    FD_CALL(fstat##bits, "fstat", OTHER, (int fd, struct stat##bits *out), (fd, out))            \
    AT_CALL(int, fstatat##bits, "fstatat", (AT, struct stat##bits * out, int flags),             \
            (folder, path, out, flags))                                                          \
    PATH_CALL(int, __xstat##bits, "stat", (int version, PATH, struct stat##bits *out),           \
              (version, path, out))                                                              \
    PATH_CALL(int, __lxstat##bits, "lstat", (int version, PATH, struct stat##bits *out),         \
              (version, path, out))                                                              \
    FD_CALL(__fxstat##bits, "fstat", OTHER, (int version, int fd, struct stat##bits *out),       \
            (version, fd, out))                                                                  \
    AT_CALL(int, __fxstatat##bits, "fstatat",                                                    \
            (int version, AT, struct stat##bits *out, int flags),                                \
            (version, folder, path, out, flags))                                                 \
    PATH_CALL(int, statfs##bits, "statfs", (PATH, struct statfs##bits * out), (path, out))       \
    PATH_CALL(int, statvfs##bits, "statvfs", (PATH, struct statvfs##bits * out), (path, out))    \
    FD_CALL(fstatfs##bits, "fstatfs", OTHER, (int fd, struct statfs##bits *out), (fd, out))      \
    FD_CALL(fstatvfs##bits, "fstatvfs", OTHER, (int fd, struct statvfs##bits *out), (fd, out))   \
    PATH_CALL(int, truncate##bits, "truncate", (PATH, off_t bytes), (path, bytes))               \
    FD_CALL(ftruncate##bits, "ftruncate", OTHER, (int fd, off_t bytes), (fd, bytes))             \
    FD_CALL(fallocate##bits, "fallocate", OTHER, (int fd, int mode, off_t at, off_t bytes),      \
            (fd, mode, at, bytes))                                                               \
    WRAP(struct dirent##bits *, readdir##bits, (DIR * folder), (folder), int fd = dirfd(folder); \
         BY_FD("readdir", OTHER), io_end(&io, 0))

STAT_FAMILY()
STAT_FAMILY(64)

AT_CALL(int, statx, "statx", (AT, int flags, unsigned mask, struct statx *out),
        (folder, path, flags, mask, out))
PATH_CALL(int, access, "access", (PATH, int mode), (path, mode))
PATH_CALL(int, euidaccess, "euidaccess", (PATH, int mode), (path, mode))
PATH_CALL(int, eaccess, "eaccess", (PATH, int mode), (path, mode))
AT_CALL(int, faccessat, "faccessat", (AT, int mode, int flags), (folder, path, mode, flags))
PATH_CALL(ssize_t, readlink, "readlink", (PATH, char *out, size_t bytes), (path, out, bytes))
PATH_CALL(ssize_t, __readlink_chk, "readlink", (PATH, char *out, size_t bytes, size_t room),
          (path, out, bytes, room))
AT_CALL(ssize_t, readlinkat, "readlinkat", (AT, char *out, size_t bytes),
        (folder, path, out, bytes))
AT_CALL(ssize_t, __readlinkat_chk, "readlinkat", (AT, char *out, size_t bytes, size_t room),
        (folder, path, out, bytes, room))

#define RESOLVE(name, ...) \
    WRAP(char *, name, __VA_ARGS__, BY_PATH("realpath", OTHER), io_end(&io, OR_FAILED(result)))

RESOLVE(realpath, (PATH, char *out), (path, out))
RESOLVE(__realpath_chk, (PATH, char *out, size_t room), (path, out, room))
RESOLVE(canonicalize_file_name, (PATH), (path))

REMOVAL(rename, AT_FDCWD, (PATH, const char *to), (path, to))
REMOVAL(renameat, folder, (AT, int to_folder, const char *to), (folder, path, to_folder, to))
REMOVAL(renameat2, folder, (AT, int to_folder, const char *to, unsigned flags),
        (folder, path, to_folder, to, flags))
PATH_CALL(int, link, "link", (const char *from, PATH), (from, path))
AT_CALL(int, linkat, "linkat", (int from_folder, const char *from, AT, int flags),
        (from_folder, from, folder, path, flags))
PATH_CALL(int, symlink, "symlink", (const char *target, PATH), (target, path))
AT_CALL(int, symlinkat, "symlinkat", (const char *target, AT), (target, folder, path))
REMOVAL(unlink, AT_FDCWD, (PATH), (path))
REMOVAL(unlinkat, folder, (AT, int flags), (folder, path, flags))
REMOVAL(remove, AT_FDCWD, (PATH), (path))
PATH_CALL(int, mkdir, "mkdir", (PATH, mode_t mode), (path, mode))
AT_CALL(int, mkdirat, "mkdirat", (AT, mode_t mode), (folder, path, mode))
WRAP(int, mkfifo, (PATH, mode_t mode), (path, mode), BY_PATH("mkfifo", OTHER),
     io_end_fifo(&io, result))
WRAP(int, mkfifoat, (AT, mode_t mode), (folder, path, mode), BY_PATH_AT("mkfifoat", OTHER, folder),
     io_end_fifo(&io, result))
PATH_CALL(int, mknod, "mknod", (PATH, mode_t mode, dev_t device), (path, mode, device))
AT_CALL(int, mknodat, "mknodat", (AT, mode_t mode, dev_t device), (folder, path, mode, device))
WRAP(char *, mkdtemp, (char *path), (path), BY_PATH("mkdtemp", OTHER),
     io_end(&io, OR_FAILED(result)))
PATH_CALL(int, rmdir, "rmdir", (PATH), (path))
PATH_CALL(int, chmod, "chmod", (PATH, mode_t mode), (path, mode))
PATH_CALL(int, lchmod, "lchmod", (PATH, mode_t mode), (path, mode))
FD_CALL(fchmod, "fchmod", OTHER, (int fd, mode_t mode), (fd, mode))
AT_CALL(int, fchmodat, "fchmodat", (AT, mode_t mode, int flags), (folder, path, mode, flags))
PATH_CALL(int, chown, "chown", (PATH, uid_t user, gid_t group), (path, user, group))
PATH_CALL(int, lchown, "lchown", (PATH, uid_t user, gid_t group), (path, user, group))
FD_CALL(fchown, "fchown", OTHER, (int fd, uid_t user, gid_t group), (fd, user, group))
AT_CALL(int, fchownat, "fchownat", (AT, uid_t user, gid_t group, int flags),
        (folder, path, user, group, flags))
AT_CALL(int, utimensat, "utimensat", (AT, const struct timespec times[2], int flags),
        (folder, path, times, flags))
FD_CALL(futimens, "futimens", OTHER, (int fd, const struct timespec times[2]), (fd, times))
PATH_CALL(int, utime, "utime", (PATH, const struct utimbuf *times), (path, times))
PATH_CALL(int, utimes, "utimes", (PATH, const struct timeval times[2]), (path, times))
PATH_CALL(int, lutimes, "lutimes", (PATH, const struct timeval times[2]), (path, times))
FD_CALL(futimes, "futimes", OTHER, (int fd, const struct timeval times[2]), (fd, times))
AT_CALL(int, futimesat, "futimesat", (AT, const struct timeval times[2]), (folder, path, times))
WRAP(ssize_t, getdents64, (int fd, void *out, size_t bytes), (fd, out, bytes),
     BY_FD("getdents", OTHER), io_end(&io, result))

/* By path, by the path of a link itself, and by descriptor. */
#define ATTRIBUTE_CALL(type, name, parameters, ...)                                       \
    PATH_CALL(type, name, #name, (PATH, parameters), (path, __VA_ARGS__))                 \
    PATH_CALL(type, l##name, "l" #name, (PATH, parameters), (path, __VA_ARGS__))          \
    WRAP(type, f##name, (int fd, parameters), (fd, __VA_ARGS__), BY_FD("f" #name, OTHER), \
         io_end(&io, result))
#define LIST(...) __VA_ARGS__

ATTRIBUTE_CALL(ssize_t, getxattr, LIST(const char *key, void *out, size_t bytes), key, out, bytes)
ATTRIBUTE_CALL(ssize_t, listxattr, LIST(char *out, size_t bytes), out, bytes)
ATTRIBUTE_CALL(int, setxattr, LIST(const char *key, const void *value, size_t bytes, int flags),
               key, value, bytes, flags)
ATTRIBUTE_CALL(int, removexattr, const char *key, key)

#define MOVED() (io_end(&io, result), descriptors_folder_changed())

WRAP(int, chdir, (PATH), (path), BY_PATH("chdir", OTHER), MOVED())
WRAP(int, fchdir, (int fd), (fd), BY_FD("fchdir", OTHER), MOVED())

#define WALKS(bits)                                                                        \
    WRAP(int, nftw##bits, (PATH, __nftw##bits##_func_t visit, int descriptors, int flags), \
         (path, visit, descriptors, flags),                                                \
         if (flags & FTW_CHDIR) descriptors_distrust_folder(), )                           \
    WRAP(void *, fts##bits##_open, (char *const *paths, int flags, void *compare),         \
         (paths, flags, compare), descriptors_distrust_folder(), )

WALKS()
WALKS(64)
