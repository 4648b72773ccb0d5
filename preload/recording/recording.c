#include "preload/recording/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "preload/format/shared.h"
#include "preload/recording/clock.h"
#include "preload/recording/names.h"

enum {
    RESERVE_STEP_BYTES = 256 << 10,
    STOCK_BYTES = 4 << 20,
    WATCHER_WAIT_NS = 500000000,
};

struct recording recording;

static uint64_t round_up(uint64_t bytes, uint64_t step)
{
    return (bytes + step - 1) / step * step;
}

static long map_first_segment(long fd, uint64_t file_bytes)
{
    long start = SYS(mmap, NULL, SEGMENT_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (sys_failed(start))
        return start;
    recording.segments[0] = (char *)start;
    recording.file_bytes = file_bytes;
    return 0;
}

static void settle_in(long fd)
{
    SYS(madvise, recording.segments[0], SEGMENT_BYTES, MADV_DONTDUMP);
    /* The mapping keeps this lock, which tells the watcher that someone may still write. */
    SYS(flock, fd, LOCK_SH | LOCK_NB);
}

/* With no descriptor left, a later segment is reached by duplicating the page before it into a
 * longer mapping. */
static char *map_segment(size_t number)
{
    size_t page_bytes = sys_page_bytes();
    for (size_t i = 1; i <= number; i++) {
        if (recording.segments[i])
            continue;
        long start = SYS(mremap, recording.segments[i - 1] + SEGMENT_BYTES - page_bytes, 0,
                         page_bytes + SEGMENT_BYTES, MREMAP_MAYMOVE);
        if (sys_failed(start)) {
            recording.header->trouble |= TROUBLE_NO_MEMORY;
            return NULL;
        }
        char *none = NULL;
        if (!atomic_compare_exchange_strong(&recording.segments[i], &none,
                                            (char *)start + page_bytes))
            SYS(munmap, start, page_bytes + SEGMENT_BYTES);
    }
    return recording.segments[number];
}

static char *address_of(uint64_t offset)
{
    char *segment = recording.segments[offset / SEGMENT_BYTES];
    if (UNLIKELY(!segment))
        segment = map_segment(offset / SEGMENT_BYTES);
    return segment ? segment + offset % SEGMENT_BYTES : NULL;
}

void *recording_find(ref where, size_t bytes)
{
    uint64_t offset = (uint64_t)where * REF_BYTES;
    if (offset < sizeof *recording.header || bytes > SEGMENT_BYTES - offset % SEGMENT_BYTES ||
        offset + bytes > recording.file_bytes || offset + bytes > recording.header->reserved_bytes)
        return NULL;
    return address_of(offset);
}

/* Puts disk space behind the file, since touching a hole on a full disk raises SIGBUS. */
static long populate(uint64_t end)
{
    uint64_t start = recording.header->reserved_bytes & -sys_page_bytes();
    while (start < end) {
        uint64_t stop = round_up(start + 1, SEGMENT_BYTES);
        stop = stop < end ? stop : end;
        char *address = address_of(start);
        long result = address ? SYS(madvise, address, stop - start, MADV_POPULATE_WRITE) : -ENOMEM;
        if (result < 0)
            return result;
        recording_note_reserved(recording.header, stop);
        start = stop;
    }
    return 0;
}

static bool wait_for_watcher_to_reserve(uint64_t end)
{
    struct recording_header *header = recording.header;
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + WATCHER_WAIT_NS;
    while (recording_has_watcher(&header->mailbox) && clock_ns(CLOCK_MONOTONIC) < deadline) {
        if (header->reserved_bytes >= end)
            return true;
        recording_ring_bell();
        futex_wait(&header->mailbox.heartbeat, header->mailbox.heartbeat, 1);
    }
    return false;
}

static COLD bool reserve(uint64_t end)
{
    struct recording_header *header = recording.header;
    if (end > recording.file_bytes) {
        header->trouble |= TROUBLE_TABLES_FULL;
        return false;
    }
    if (header->trouble & TROUBLE_DISK_FULL)
        return false;
    uint64_t wanted = round_up(end, RESERVE_STEP_BYTES);
    wanted = wanted < recording.file_bytes ? wanted : recording.file_bytes;
    long result = populate(wanted);
    if (result == 0 || (result != -EFAULT && wait_for_watcher_to_reserve(end)))
        return true;
    header->trouble |= result == -ENOMEM ? TROUBLE_NO_MEMORY : TROUBLE_DISK_FULL;
    return false;
}

/* One call for a step that the watcher has reserved costs less than a fault for each page. */
static void map_step(uint64_t start)
{
    char *address = start + RESERVE_STEP_BYTES <= recording.header->reserved_bytes &&
                            start + RESERVE_STEP_BYTES <= recording.file_bytes
                        ? address_of(start)
                        : NULL;
    if (address)
        SYS(madvise, address, RESERVE_STEP_BYTES, MADV_POPULATE_WRITE);
}

void *recording_allocate(size_t bytes, ref *where)
{
    uint64_t offset, end;
    while (!(offset = recording_claim(recording.header, bytes, &end)))
        if (!reserve(end))
            return NULL;
    void *record = offset < recording.file_bytes ? recording_find(offset / REF_BYTES, bytes) : NULL;
    if (record)
        *where = offset / REF_BYTES;
    recording_note_written(bytes);
    if (record && UNLIKELY(offset / RESERVE_STEP_BYTES != end / RESERVE_STEP_BYTES))
        map_step(end / RESERVE_STEP_BYTES * RESERVE_STEP_BYTES);
    return record;
}

void recording_stock_up(void)
{
    uint64_t end = round_up(recording.header->used_bytes + STOCK_BYTES, RESERVE_STEP_BYTES);
    populate(end < recording.file_bytes ? end : recording.file_bytes);
}

void recording_ring_bell(void)
{
    recording.header->mailbox.bell++;
    futex_wake_all(&recording.header->mailbox.bell);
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
    if (result != -EOPNOTSUPP && result != -ENOSYS)
        return result;
    for (uint64_t offset = 0; offset < bytes; offset += sizeof zeros)
        if ((result = SYS(pwrite64, fd, zeros, sizeof zeros, offset)) != sizeof zeros)
            return result < 0 ? result : -ENOSPC;
    return 0;
}

static long lay_out(long fd, const struct settings *settings)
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

long recording_create(const char *path, const struct settings *settings)
{
    long fd = SYS(openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return fd;
    SYS(fchmod, fd, 0600); /* whatever the umask, children must be able to join */
    long result = lay_out(fd, settings);
    if (result < 0)
        SYS(unlinkat, AT_FDCWD, path, 0);
    SYS(close, fd);
    return result;
}

/* We cannot tell which of the tree's filters are ours, so if we have any we obey them all. */
static void inherit_sandbox(void)
{
    const struct recording_header *header = recording.header;
    if (!header->filters[0] || seccomp_count_filters() <= header->outer_filters)
        return;
    for (size_t i = 0; i < MAX_FILTERS && header->filters[i]; i++) {
        size_t bytes;
        const void *filter = i + 1 < MAX_FILTERS ? name_text(header->filters[i], &bytes) : NULL;
        /* An empty filter forbids everything. */
        seccomp_add(filter ? filter : "", filter ? bytes / sizeof(struct sock_filter) : 0);
    }
}

static long join_open_file(long fd)
{
    struct stat status;
    long result = SYS(newfstatat, fd, "", &status, AT_EMPTY_PATH);
    uid_t user = getauxval(AT_EUID); /* a filter that we do not know yet may forbid asking */
    if (result < 0)
        return result;
    if (!S_ISREG(status.st_mode) || (status.st_mode & 077) || (user && status.st_uid != user))
        return -EPERM;
    if ((uint64_t)status.st_size < sizeof *recording.header ||
        (uint64_t)status.st_size > MAX_RECORDING_BYTES)
        return -EINVAL;
    if ((result = map_first_segment(fd, status.st_size)) < 0)
        return result;
    struct recording_header *header = (void *)recording.segments[0];
    if (memcmp(header->magic, RECORDING_MAGIC, sizeof header->magic) != 0 ||
        header->version != RECORDING_VERSION) {
        SYS(munmap, header, SEGMENT_BYTES);
        return -EINVAL;
    }
    recording.ring_capacity = header->ring_capacity;
    recording.header = header;
    inherit_sandbox();
    settle_in(fd);
    return 0;
}

long recording_join(const char *path)
{
    long fd = SYS(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return fd;
    long result = join_open_file(fd);
    SYS(close, fd);
    return result;
}
