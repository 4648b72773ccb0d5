/* A process's first look into /proc costs as much as dozens of other calls. But a pipe or a socket
 * needs no path, and the few files that processes inherit are remembered for the whole tree. */
#include "preload/io/descriptor_names.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "preload/base/vdso.h"
#include "preload/format/text.h"
#include "preload/io/socket_names.h"
#include "preload/recording/names.h"
#include "preload/recording/shortcuts.h"

/* Inode numbers are left out of "pipe:[123]", or each pipe would get totals of its own. */
static ref name_pipe(struct descriptor *entry)
{
    if (entry)
        STORE(&entry->kind, FILE_PIPE);
    return name_intern("pipe", strlen("pipe"));
}

static ref name_from_proc(struct thread *thread, int fd, struct descriptor *entry)
{
    char link[48], *target = thread->scratch.path;
    struct text text = text_in(link, sizeof link);
    text_add(&text, OWN_PROC("fd/"));
    text_add_number(&text, fd, 10, 1);
    size_t length = sys_read_link(link, target, sizeof thread->scratch.path);
    if (strncmp(target, "socket:", strlen("socket:")) == 0)
        return socket_name_from_kernel(thread, fd);
    if (strncmp(target, "pipe:", strlen("pipe:")) == 0)
        return name_pipe(entry);
    return length ? name_intern(target, length) : 0;
}

/* Whether the inode and its change time stand for one path: it has no other, and a rename or a new
 * file with this number would get a later time. A time without a fraction is too coarse to tell. */
static bool is_settled(const struct statx *status)
{
    struct statx_timestamp changed = status->stx_ctime;
    return status->stx_nlink == 1 && changed.tv_nsec &&
           (uint64_t)changed.tv_sec * 1000000000 + changed.tv_nsec <
               vdso_clock_ns(CLOCK_REALTIME_COARSE);
}

static ref name_file(struct thread *thread, int fd, const struct statx *status)
{
    uint64_t key = key_mix((uint64_t)status->stx_dev_major << 32 | status->stx_dev_minor, 0);
    key = key_mix(key_mix(key, status->stx_ino), status->stx_ctime.tv_sec);
    key = key_mix(key_mix(key, status->stx_ctime.tv_nsec), tracer.process->pid_namespace);
    ref name = shortcuts_find(key);
    if (name)
        return name;
    size_t length;
    const char *text = name_text(name = name_from_proc(thread, fd, NULL), &length);
    if (text && *text == '/')
        shortcuts_add(key, name);
    return name;
}

/* A FIFO, and a socket's file, have paths. */
static bool is_in_file_system(int fd, long type)
{
    struct statfs system;
    return SYS(fstatfs, fd, &system) == 0 && system.f_type == type;
}

ref descriptor_name_from_kernel(struct thread *thread, int fd, struct descriptor *entry)
{
    /* Unlike fstat, this does not wait for a file server. */
    struct statx status;
    long result = SYS(statx, fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
                      STATX_TYPE | STATX_NLINK | STATX_INO | STATX_CTIME, &status);
    if (result == -EBADF)
        return 0;
    unsigned type = result == 0 ? status.stx_mode & S_IFMT : 0;
    if (type == S_IFIFO && is_in_file_system(fd, PIPEFS_MAGIC))
        return name_pipe(entry);
    if (type == S_IFSOCK && is_in_file_system(fd, SOCKFS_MAGIC))
        return socket_name_from_kernel(thread, fd);
    return (type == S_IFREG || type == S_IFCHR) && shortcuts_are_wanted() && is_settled(&status)
               ? name_file(thread, fd, &status)
               : name_from_proc(thread, fd, entry);
}
