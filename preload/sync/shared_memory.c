#include "preload/sync/shared_memory.h"

#include <sys/shm.h>
#include <sys/stat.h>

#include "preload/thread/thread.h"

enum { MAX_RANGES = 128 };
enum { FREE, CHANGING }; /* in place of a range's end */

/* Unlike the library's other tables, this one passes to a forked child, as the mappings do. */
static struct range {
    _Atomic uintptr_t start, end;
    _Atomic uint64_t first_key;
} ranges[MAX_RANGES] BULKY;
_Atomic uint32_t shared_memory_ranges; /* none beyond these was ever used */

#define EACH_RANGE(range)                         \
    struct range *range = ranges;                 \
    range < ranges + LOAD(&shared_memory_ranges); \
    range++

uintptr_t shared_memory_search(uintptr_t address)
{
    for (EACH_RANGE(range))
        if (address < range->end && address >= range->start)
            return SHARED_LOCK | (range->first_key + (address - range->start));
    return address;
}

static void add(uintptr_t start, size_t bytes, uint64_t first_key)
{
    for (EACH_RANGE(range)) {
        uintptr_t end = range->end;
        if (start < end && range->start < start + bytes)
            atomic_compare_exchange_strong(&range->end, &end, FREE);
    }
    for (uint32_t i = 0; i < MAX_RANGES; i++) {
        uintptr_t found = FREE;
        if (ranges[i].end || !atomic_compare_exchange_strong(&ranges[i].end, &found, CHANGING))
            continue;
        ranges[i].start = start;
        ranges[i].first_key = first_key;
        ranges[i].end = start + bytes;
        uint32_t used = shared_memory_ranges;
        while (used <= i && !atomic_compare_exchange_weak(&shared_memory_ranges, &used, i + 1))
            continue;
        return;
    }
}

enum backing { ANONYMOUS, OF_FILE, OF_SEGMENT };

static uint64_t identify(enum backing backing, uint64_t owner, uint64_t number)
{
    return key_mix(key_mix(key_mix(0, backing), owner), number);
}

void shared_memory_mapped(const void *address, size_t bytes, int fd, off_t offset)
{
    static _Atomic uint32_t anonymous_count;
    struct stat file = {0};
    if (!current->held || (fd >= 0 && SYS(fstat, fd, &file) < 0))
        return;
    /* Each mapping of /dev/zero is memory of its own. */
    uint64_t identity = fd < 0 || S_ISCHR(file.st_mode)
                            ? identify(ANONYMOUS, tracer.process_ref, ++anonymous_count)
                            : identify(OF_FILE, file.st_dev, file.st_ino);
    add((uintptr_t)address, bytes, identity + offset);
}

void shared_memory_attached(const void *address, int segment)
{
    struct shmid_ds status = {0};
    if (thread_ensure() && current->held && SYS(shmctl, segment, IPC_STAT, &status) == 0)
        add((uintptr_t)address, status.shm_segsz, identify(OF_SEGMENT, status.shm_cpid, segment));
}

void shared_memory_moved(const void *old, size_t old_bytes, const void *address, size_t bytes)
{
    uintptr_t key = shared_memory_key(old);
    shared_memory_unmapping(old, old_bytes);
    if (key & SHARED_LOCK)
        add((uintptr_t)address, bytes, key);
}

void shared_memory_unmapping(const void *address, size_t bytes)
{
    for (EACH_RANGE(range)) {
        uintptr_t end = range->end, start = (uintptr_t)address;
        if (end > start && end - start <= bytes && range->start >= start)
            atomic_compare_exchange_strong(&range->end, &end, FREE);
    }
}
