#include "preload/recording/recording.h"

#include <errno.h>
#include <sys/mman.h>

#include "preload/base/patience.h"

enum { STOCK_BYTES = 4 << 20, WATCHER_WAIT_MS = 500, ACCESS = PROT_READ | PROT_WRITE };

_Alignas(2048) struct recording recording; /* with its first segment, it then lies in one page */
ALWAYS_WRITTEN struct recorded_process *recording_writer;

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t end_of_segment(size_t number)
{
    return least((number + 1ull) * SEGMENT_BYTES, recording.file_bytes);
}

/* With no descriptor left, a later segment is reached by duplicating the page before it into a
 * longer mapping. */
static bool map_segment(size_t number)
{
    size_t page_bytes = sys_page_bytes(), bytes = end_of_segment(number) - number * SEGMENT_BYTES;
    long start = SYS(mremap, recording.segments[number - 1] + SEGMENT_BYTES - page_bytes, 0,
                     page_bytes + bytes, MREMAP_MAYMOVE);
    if (sys_failed(start)) {
        recording.header->trouble |= start == -EPERM ? TROUBLE_SANDBOX : TROUBLE_NO_MEMORY;
        return false;
    }
    char *none = NULL, *segment = (char *)start + page_bytes;
    bool accessible = seccomp_confined || recording.wholly_accessible[number - 1] ||
                      SYS(mprotect, segment, bytes, PROT_NONE) < 0;
    if (atomic_compare_exchange_strong(&recording.segments[number], &none, segment))
        recording.wholly_accessible[number] = accessible;
    else
        SYS(munmap, start, page_bytes + bytes);
    return true;
}

static char *address_of(uint64_t offset)
{
    return recording.segments[offset / SEGMENT_BYTES] + offset % SEGMENT_BYTES;
}

static bool make_accessible(uint64_t end)
{
    INVARIANT(end <= recording.file_bytes);
    for (uint64_t start = recording.open_bytes & -sys_page_bytes(), stop; start < end;
         start = stop) {
        size_t number = start / SEGMENT_BYTES;
        stop = least(end_of_segment(number), end);
        if (!recording.segments[number] && !map_segment(number))
            return false;
        if (!recording.wholly_accessible[number] &&
            SYS(mprotect, address_of(start), stop - start, ACCESS) < 0) {
            recording.header->trouble |= TROUBLE_NO_MEMORY;
            return false;
        }
    }
    return true;
}

/* Catches up with the space that any process has reserved. */
static COLD bool open_up_to(uint64_t end)
{
    uint64_t reserved = least(recording.header->reserved_bytes, recording.file_bytes);
    reserved = least(reserved, round_up(end, SEGMENT_BYTES)); /* address space may be short */
    if (end > reserved || !make_accessible(reserved))
        return false;
    raise_atomically(&recording.open_bytes, reserved);
    return true;
}

void *recording_find(ref where, size_t bytes)
{
    uint64_t offset = (uint64_t)where * REF_BYTES;
    if (offset < sizeof *recording.header || bytes > SEGMENT_BYTES - offset % SEGMENT_BYTES ||
        (UNLIKELY(offset + bytes > recording.open_bytes) && !open_up_to(offset + bytes)))
        return NULL;
    return address_of(offset);
}

static long touch_pages(char *start, uint64_t bytes)
{
    long result = SYS(madvise, start, bytes, MADV_POPULATE_WRITE);
    if (result == 0 || result == -EFAULT || result == -ENOMEM)
        return result;
    uint32_t nobody = 0;
    for (uint64_t done = 0; done < bytes; done += sys_page_bytes())
        if ((result = SYS(futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, 0, start + done,
                          TOUCH_PAGE_OPERATION)) < 0)
            return result;
    return 0;
}

/* Puts disk space behind the file, since touching a hole on a full disk raises SIGBUS. */
static long populate(uint64_t end)
{
    for (uint64_t start = recording.header->reserved_bytes & -sys_page_bytes(), stop; start < end;
         start = stop) {
        stop = least(end_of_segment(start / SEGMENT_BYTES), end);
        long result =
            make_accessible(stop) ? touch_pages(address_of(start), stop - start) : -ENOMEM;
        if (result < 0)
            return result;
        raise_atomically(&recording.header->reserved_bytes, stop);
    }
    return 0;
}

/* After one wait in vain there is no other until the watcher has reserved more. */
static bool wait_for_watcher_to_reserve(uint64_t end)
{
    static _Atomic uint64_t given_up_at;
    struct recording_header *header = recording.header;
    struct mailbox *mailbox = &header->mailbox;
    struct patience patience = patience_of_ms(WATCHER_WAIT_MS);
    uint64_t reserved;
    while ((reserved = header->reserved_bytes) < end && reserved != given_up_at) {
        recording_ring_bell();
        if (!recording_has_watcher(mailbox) ||
            !patience_wait(&patience, &mailbox->heartbeat, mailbox->heartbeat, 1))
            given_up_at = reserved;
    }
    return reserved >= end;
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
    long result = populate(least(round_up(end, RESERVE_STEP_BYTES), recording.file_bytes));
    if (result == 0 || (result != -EFAULT && result != -ENOMEM && wait_for_watcher_to_reserve(end)))
        return true;
    if (result == -EFAULT)
        header->trouble |= TROUBLE_DISK_FULL;
    else if (result != -ENOMEM || !header->trouble)
        header->trouble |= result == -ENOMEM ? TROUBLE_NO_MEMORY : TROUBLE_SANDBOX;
    return false;
}

/* One call for a step that the watcher has reserved costs less than a fault for each page, unless
 * this is one of many short processes, which will touch few of them. */
static void map_step(uint64_t start)
{
    if (!recording_writer || recording_writer->written_bytes < RESERVE_STEP_BYTES / 2)
        return;
    char *address = recording_find(start / REF_BYTES, RESERVE_STEP_BYTES);
    if (address)
        SYS(madvise, address, RESERVE_STEP_BYTES, MADV_POPULATE_WRITE);
}

static void *allocate(size_t bytes, size_t spared_bytes, ref *where)
{
    uint64_t offset, end;
    /* Each turn follows a reservation that another writer has used up, and the file is finite. */
    while (!(offset = recording_claim(recording.header, bytes, spared_bytes, &end)))
        if (!reserve(end + spared_bytes))
            return NULL;
    void *record = offset < recording.file_bytes ? recording_find(offset / REF_BYTES, bytes) : NULL;
    if (record)
        *where = offset / REF_BYTES;
    if (record && bytes < SMALLEST_PAGE_BYTES) /* a write before the first read spares a fault */
        ((volatile char *)record)[bytes - 1] = 0;
    recording_note_written(bytes);
    if (record && UNLIKELY(offset / RESERVE_STEP_BYTES != end / RESERVE_STEP_BYTES))
        map_step(end / RESERVE_STEP_BYTES * RESERVE_STEP_BYTES);
    return record;
}

void *recording_allocate(size_t bytes, ref *where)
{
    return allocate(bytes, ESSENTIAL_BYTES, where);
}

void *recording_allocate_essential(size_t bytes, ref *where)
{
    return allocate(bytes, 0, where);
}

void *recording_get(_Atomic ref *place, size_t bytes)
{
    ref where = *place, added;
    if (!where && recording_allocate(bytes, &added) &&
        atomic_compare_exchange_strong(place, &where, added))
        where = added;
    return recording_find(where, bytes);
}

void recording_stock_up(void)
{
    uint64_t end = round_up(recording.header->used_bytes + STOCK_BYTES, RESERVE_STEP_BYTES);
    populate(least(end, recording.file_bytes));
    open_up_to(least(end, recording.header->reserved_bytes));
    for (size_t i = recording.open_bytes / SEGMENT_BYTES; i < MAX_SEGMENTS && recording.segments[i];
         i++)
        recording.wholly_accessible[i] = make_accessible(end_of_segment(i));
}

bool recording_release_pages(void)
{
    for (size_t i = 0; i < MAX_SEGMENTS && recording.segments[i]; i++)
        if (SYS(madvise, recording.segments[i], end_of_segment(i) - i * SEGMENT_BYTES,
                MADV_DONTNEED) < 0)
            return false;
    return true;
}

void recording_ring_bell(void)
{
    recording.header->mailbox.bell++;
    futex_wake_all(&recording.header->mailbox.bell);
}
