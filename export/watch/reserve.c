#include "export/watch/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "export/recording/mailbox.h"
#include "preload/format/shared.h"

enum { RESERVE_AHEAD_BYTES = 4 << 20 };

static bool touch_pages(char *start, const char *end)
{
    uint32_t nobody = 0;
    for (; start < end; start += getpagesize())
        if (syscall(SYS_futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, NULL, start,
                    TOUCH_PAGE_OPERATION) < 0)
            return false;
    return true;
}

/* Clearing new pages is the larger part of their cost, and we have the time. Where fallocate is
 * missing, as on NFS, that has to do. */
static bool reserve(struct recording_file *file, uint64_t start, uint64_t end)
{
    bool allocated =
        fallocate(file->fd, FALLOC_FL_KEEP_SIZE, (off_t)start, (off_t)(end - start)) == 0;
    if (!allocated && errno != EOPNOTSUPP && errno != ENOSYS)
        return false;
    recording_refresh(file);
    if (end > file->body_bytes)
        return allocated;
    start &= -(uint64_t)getpagesize();
    return madvise(file->body + start, end - start, MADV_POPULATE_WRITE) == 0 || allocated ||
           touch_pages(file->body + start, file->body + end);
}

void reserve_ahead(struct recording_file *file)
{
    struct recording_header *header = file->header;
    uint64_t used = header->used_bytes, reserved = header->reserved_bytes;
    uint64_t end = used + (used < RESERVE_AHEAD_BYTES ? used : RESERVE_AHEAD_BYTES);
    struct stat status;
    if (reserved >= used + (end - used) / 4 * 3 || fstat(file->fd, &status) != 0)
        return;
    end = end < (uint64_t)status.st_size ? end : (uint64_t)status.st_size;
    if (end > reserved && end - reserved <= 2ull * RESERVE_AHEAD_BYTES &&
        reserve(file, reserved, end)) {
        raise_atomically(&header->reserved_bytes, end);
        mailbox_advance(&header->mailbox.heartbeat);
    }
}
