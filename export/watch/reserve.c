#include "export/watch/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "export/proc/optional_call.h"
#include "export/proc/room.h"
#include "export/recording/mailbox.h"
#include "preload/format/ring_in_memory.h"
#include "preload/format/shared.h"

enum {
    RESERVE_AHEAD_BYTES = 4 << 20,
    AHEAD_IN_MEMORY_BYTES = 1 << 20, /* once the ring has had to be cut */
    REFIT_STEP_BYTES = 512 << 10,
};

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
static bool reserve_range(struct recording_file *file, uint64_t start, uint64_t end)
{
    bool allocated = OPTIONAL_CALL(fallocate, file->fd, FALLOC_FL_KEEP_SIZE, (off_t)start,
                                   (off_t)(end - start)) == 0;
    if (!allocated && errno != EOPNOTSUPP && errno != ENOSYS)
        return false;
    recording_refresh(file);
    if (end > file->body_bytes)
        return allocated;
    start &= -(uint64_t)getpagesize();
    return OPTIONAL_CALL(madvise, (long)(file->body + start), (long)(end - start),
                         MADV_POPULATE_WRITE) == 0 ||
           allocated || touch_pages(file->body + start, file->body + end);
}

static void reserve_ahead(struct recording_file *file)
{
    struct recording_header *header = file->header;
    uint64_t used = header->used_bytes, reserved = header->reserved_bytes;
    uint64_t most =
        header->trouble & TROUBLE_RING_IN_MEMORY ? AHEAD_IN_MEMORY_BYTES : RESERVE_AHEAD_BYTES;
    uint64_t end = used + (used < most ? used : most);
    struct stat status;
    if (reserved >= used + (end - used) / 4 * 3 || fstat(file->fd, &status) != 0)
        return;
    end = end < (uint64_t)status.st_size ? end : (uint64_t)status.st_size;
    if (end > reserved && end - reserved <= 2ull * RESERVE_AHEAD_BYTES &&
        reserve_range(file, reserved, end)) {
        raise_atomically(&header->reserved_bytes, end);
        mailbox_wake(&header->mailbox.heartbeat);
    }
}

struct reserve reserve_open(const struct recording_file *file)
{
    struct statfs system;
    return (struct reserve){.is_in_memory = fstatfs(file->fd, &system) == 0 &&
                                            file_system_is_in_memory(system.f_type)};
}

void reserve_advance(struct reserve *reserve, struct recording_file *file)
{
    uint64_t used = file->header->used_bytes;
    if (reserve->is_in_memory && ring_may_grow(file->header) &&
        used - reserve->fitted_at_bytes >= REFIT_STEP_BYTES) {
        reserve->fitted_at_bytes = used;
        ring_fit_to_room(file->header, room_shared_bytes());
    }
    reserve_ahead(file);
}
