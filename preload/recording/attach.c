#include "preload/recording/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "preload/recording/recording.h"

static uint64_t first_segment_bytes(void)
{
    return recording.file_bytes < SEGMENT_BYTES ? recording.file_bytes : SEGMENT_BYTES;
}

static long map_first_segment(long fd, uint64_t file_bytes)
{
    recording.file_bytes = file_bytes;
    long start = SYS(mmap, NULL, first_segment_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (sys_failed(start))
        return start;
    recording.segments[0] = (char *)start;
    return 0;
}

/* Only if we will be allowed to open it again. */
static void close_unreserved_part(void)
{
    char *start = recording.segments[0];
    uint64_t bytes = first_segment_bytes(), reserved = recording.header->reserved_bytes;
    reserved = reserved > sizeof *recording.header ? reserved : sizeof *recording.header;
    recording.open_bytes = reserved < bytes ? reserved : bytes;
    uint64_t open = round_up(recording.open_bytes, sys_page_bytes());
    recording.wholly_accessible[0] =
        seccomp_confined || SYS(mprotect, start, bytes, PROT_READ | PROT_WRITE) < 0 ||
        (open < bytes && SYS(mprotect, start + open, bytes - open, PROT_NONE) < 0);
}

static void settle_in(long fd)
{
    SYS(madvise, recording.segments[0], first_segment_bytes(), MADV_DONTDUMP);
    /* The mapping keeps this lock, which tells the watcher that someone may still write. */
    SYS(flock, fd, LOCK_SH | LOCK_NB);
    close_unreserved_part();
}

static uint64_t largest_file_bytes(const struct settings *settings)
{
    uint64_t bytes = round_up(settings->buffer_bytes, SEGMENT_BYTES) + MAX_TABLE_BYTES;
    struct rlimit limit;
    /* Going past the limit would kill the program. */
    if (SYS(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit) == 0 && limit.rlim_cur < bytes)
        return limit.rlim_cur & -sys_page_bytes();
    return bytes;
}

static long reserve_start(long fd, uint64_t bytes)
{
    static const char zeros[4096];
    long result = SYS(fallocate, fd, 0, 0, bytes);
    if (result != -EOPNOTSUPP && result != -ENOSYS && result != -EPERM)
        return result;
    for (uint64_t offset = 0; offset < bytes; offset += sizeof zeros)
        if ((result = SYS(pwrite64, fd, zeros, sizeof zeros, offset)) != sizeof zeros)
            return result < 0 ? result : -ENOSPC;
    return 0;
}

long recording_create_in(long fd, const struct settings *settings)
{
    uint64_t file_bytes = largest_file_bytes(settings), ring_bytes = settings->buffer_bytes;
    if (file_bytes < ring_bytes + MAX_TABLE_BYTES && ring_bytes > file_bytes / 2)
        ring_bytes = file_bytes / 2;
    uint32_t ring_chunks = ring_bytes / sizeof(struct chunk);
    uint64_t ring_offset = round_up(sizeof(struct recording_header), LINE_BYTES);
    uint64_t used_bytes = ring_offset + ring_chunks * sizeof(ref);
    uint64_t reserved_bytes = round_up(used_bytes + RESERVE_STEP_BYTES / 2, RESERVE_STEP_BYTES);
    if (reserved_bytes > file_bytes)
        return -EFBIG;

    long result = reserve_start(fd, reserved_bytes);
    if (result == 0)
        result = SYS(ftruncate, fd, file_bytes);
    if (result == 0)
        result = map_first_segment(fd, file_bytes);
    if (result < 0)
        return result;

    struct recording_header *header = (void *)recording.segments[0];
    header->version = RECORDING_VERSION;
    header->revision = RECORDING_REVISION;
    header->file_bytes = file_bytes;
    header->ring = ring_offset / REF_BYTES;
    header->ring_chunks = header->ring_capacity = recording.ring_capacity = ring_chunks;
    header->used_bytes = used_bytes;
    header->reserved_bytes = reserved_bytes;
    header->settings = *settings;
    memcpy(header->magic, RECORDING_MAGIC, sizeof header->magic);
    recording.header = header;
    settle_in(fd);
    return 0;
}

static long lay_out_or_remove(long fd, const char *path, const struct settings *settings)
{
    long result = recording_create_in(fd, settings);
    if (result < 0)
        SYS(unlinkat, AT_FDCWD, path, 0);
    return result;
}

long recording_create(const char *path, const struct settings *settings)
{
    long fd = SYS(openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return fd;
    SYS(fchmod, fd, 0600); /* whatever the umask, children must be able to join */
    long result = lay_out_or_remove(fd, path, settings);
    SYS(close, fd);
    return result;
}

static long check_private(long fd, struct stat *status)
{
    long result = SYS(newfstatat, fd, "", status, AT_EMPTY_PATH);
    uid_t user = getauxval(AT_EUID);
    if (result < 0)
        return result;
    return !S_ISREG(status->st_mode) || (status->st_mode & 077) || (user && status->st_uid != user)
               ? -EPERM
               : 0;
}

static bool is_empty_and_ours(long fd)
{
    struct stat status;
    return check_private(fd, &status) == 0 && status.st_size == 0 &&
           status.st_uid == getauxval(AT_EUID);
}

long recording_create_in_empty(const char *path, const struct settings *settings)
{
    long fd = strstr(path, RECORDING_SUFFIX)
                  ? SYS(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
                  : -1;
    if (fd < 0)
        return -EEXIST;
    /* The lock chooses among processes that find it empty together. */
    bool won = is_empty_and_ours(fd) && SYS(flock, fd, LOCK_EX | LOCK_NB) != -EWOULDBLOCK &&
               is_empty_and_ours(fd);
    long result = won ? lay_out_or_remove(fd, path, settings) : -EEXIST;
    SYS(close, fd);
    return result;
}

static long join_open_file(long fd)
{
    struct stat status;
    long result = check_private(fd, &status);
    if (result < 0)
        return result;
    if ((uint64_t)status.st_size < sizeof *recording.header ||
        (uint64_t)status.st_size > MAX_RECORDING_BYTES)
        return -EINVAL;
    if ((result = map_first_segment(fd, status.st_size)) < 0)
        return result;
    struct recording_header *header = (void *)recording.segments[0];
    if (memcmp(header->magic, RECORDING_MAGIC, sizeof header->magic) != 0 ||
        header->version != RECORDING_VERSION) {
        SYS(munmap, header, first_segment_bytes());
        return -EINVAL;
    }
    recording.ring_capacity = header->ring_capacity;
    recording.header = header;
    settle_in(fd);
    return 0;
}

long recording_join(const char *path, bool is_link)
{
    long fd =
        SYS(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NONBLOCK | (is_link ? 0 : O_NOFOLLOW));
    if (fd < 0)
        return fd;
    long result = join_open_file(fd);
    SYS(close, fd);
    return result;
}
