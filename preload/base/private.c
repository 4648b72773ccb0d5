#include "preload/base/private.h"

#include <string.h>
#include <sys/mman.h>

#include "preload/base/patience.h"
#include "preload/base/sys.h"

enum {
    ALIGNMENT = 64,
    /* Enough for a short process and its forked child. It cannot be static: a leak checker in the
     * program would find our pointers to its blocks. */
    FIRST_ARENA_BYTES = 192 << 10,
    ARENA_BYTES = 1 << 20,
    STOCK_BYTES = 8 << 20,
    REST_SIZE_BITS = 22,
};

/* What is left of the arena in use: an address above a size, both in units of ALIGNMENT. A forked
 * child goes on from here. It never reuses what its parent has given out, since a stale pointer
 * into that must keep reading zero. */
static ALWAYS_WRITTEN _Atomic uint64_t rest;

static struct {
    void **statics;
    size_t bytes;
    bool by_kernel;
    _Atomic uint32_t pauses, is_changing;
} wiping;

BULKY struct own_mapping private_wiped[OWN_MAPPINGS];
static BULKY struct own_mapping inherited[OWN_MAPPINGS];

/* Once there is a stock, large blocks come from it too, and so none may be unmapped. */
static _Atomic bool stocked;
static _Atomic bool new_mappings_are_locked;

static uint64_t rest_of(void *start, size_t bytes)
{
    return (uintptr_t)start / ALIGNMENT << REST_SIZE_BITS | bytes / ALIGNMENT;
}

static size_t bytes_in(uint64_t left)
{
    return left % (1 << REST_SIZE_BITS) * ALIGNMENT;
}

static bool wipe_on_fork(void *start, size_t bytes)
{
    return SYS(madvise, start, bytes, MADV_WIPEONFORK) == 0;
}

void private_start(void *statics, size_t bytes)
{
    wiping.statics = statics;
    wiping.bytes = bytes;
    wiping.by_kernel = wipe_on_fork(statics, bytes);
}

void private_after_fork(void)
{
    /* qemu-user accepts the advice and ignores it. */
    if (wiping.statics && (!wiping.by_kernel || *wiping.statics))
        memset(wiping.statics, 0, wiping.bytes);
    if (wiping.pauses) /* by another thread of the parent */
        private_resume_wiping(true);
}

static void advise_all(int advice)
{
    SYS(madvise, wiping.statics, wiping.bytes, advice);
    for (size_t i = 0; i < OWN_MAPPINGS; i++) {
        uintptr_t start = private_wiped[i].start, end = private_wiped[i].end;
        if (start && end > start)
            SYS(madvise, start, end - start, advice);
    }
}

/* Not a latch, since the caller may have interrupted the holder of one. */
static void change_pauses(int change)
{
    enum { PATIENCE_MS = 2000 };
    struct patience patience = patience_of_ms(PATIENCE_MS);
    while (atomic_exchange(&wiping.is_changing, 1) &&
           patience_wait(&patience, &wiping.is_changing, 1, 1))
        continue;
    uint32_t pauses = atomic_fetch_add(&wiping.pauses, change) + change;
    advise_all(pauses ? MADV_KEEPONFORK : MADV_WIPEONFORK);
    wiping.is_changing = 0;
}

void private_pause_wiping(void)
{
    change_pauses(1);
}

void private_resume_wiping(bool is_child)
{
    if (is_child) {
        wiping.is_changing = 0;
        wiping.pauses = 1;
    }
    change_pauses(-1);
}

static void replace_listed(struct own_mapping *list, uintptr_t old_start, uintptr_t start,
                           size_t bytes)
{
    for (size_t i = 0; i < OWN_MAPPINGS; i++) {
        uintptr_t expected = old_start;
        if (old_start && LOAD(&list[i].start) == old_start) /* no reader may pair it anew */
            list[i].end = 0;
        if (LOAD(&list[i].start) == old_start &&
            atomic_compare_exchange_strong(&list[i].start, &expected, start)) {
            if (start)
                list[i].end = start + bytes;
            return;
        }
    }
}

uintptr_t private_end_of_mapping(uintptr_t address)
{
    for (size_t i = 0; i < OWN_MAPPINGS; i++) {
        const struct own_mapping *entry =
            private_wiped[i].start == address ? &private_wiped[i] : &inherited[i];
        if (entry->start == address)
            return (entry->end + sys_page_bytes() - 1) & -sys_page_bytes();
    }
    return address;
}

static void unmap_listed(struct own_mapping *list, void *start, size_t bytes)
{
    replace_listed(list, (uintptr_t)start, 0, 0);
    SYS(munmap, start, bytes);
}

static void *map_listed(struct own_mapping *list, size_t bytes)
{
    /* A mapping that has been unlocked grows unlocked, whatever mlockall has asked for. */
    size_t first_bytes = new_mappings_are_locked ? sys_page_bytes() : bytes;
    long start = SYS(mmap, NULL, first_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!sys_failed(start) && first_bytes != bytes) {
        long page = start;
        SYS(munlock, page, first_bytes);
        if (sys_failed(start = SYS(mremap, page, first_bytes, bytes, MREMAP_MAYMOVE)))
            SYS(munmap, page, first_bytes);
    }
    if (sys_failed(start))
        return NULL;
    atomic_fetch_or(&list->start, 0); /* a write before the first read spares a page fault */
    replace_listed(list, 0, start, bytes);
    return (void *)start;
}

static void *map_private(size_t bytes)
{
    void *start = map_listed(private_wiped, bytes);
    if (start && !wiping.pauses)
        wipe_on_fork(start, bytes);
    return start;
}

void *private_map_inherited(size_t bytes)
{
    return map_listed(inherited, bytes);
}

void private_unmap_inherited(void *start, size_t bytes)
{
    unmap_listed(inherited, start, bytes);
}

void private_avoid_locks(void)
{
    new_mappings_are_locked = true;
}

static bool add_arena(uint64_t too_little, size_t bytes)
{
    void *arena = map_private(bytes);
    if (arena && !atomic_compare_exchange_strong(&rest, &too_little, rest_of(arena, bytes)))
        unmap_listed(private_wiped, arena, bytes);
    return arena;
}

/* A page that is read before it is written costs two faults. */
static void *touched(void *block, size_t bytes)
{
    volatile char *start = block;
    for (size_t offset = 0; block && offset < bytes;
         offset += SMALLEST_PAGE_BYTES - (uintptr_t)(start + offset) % SMALLEST_PAGE_BYTES)
        start[offset] = 0;
    return block;
}

static void *allocate(size_t bytes)
{
    bytes = (bytes + ALIGNMENT - 1) & -(size_t)ALIGNMENT;
    for (;;) {
        uint64_t left = rest;
        if (bytes <= bytes_in(left) && (bytes < PRIVATE_LARGE_BYTES || stocked)) {
            char *block = (char *)((left >> REST_SIZE_BITS) * ALIGNMENT);
            if (atomic_compare_exchange_weak(&rest, &left,
                                             rest_of(block + bytes, bytes_in(left) - bytes)))
                return block;
        } else if (bytes >= PRIVATE_LARGE_BYTES) {
            return map_private(bytes);
        } else if (!add_arena(left, left ? ARENA_BYTES : FIRST_ARENA_BYTES)) {
            return NULL;
        }
    }
}

void *private_allocate(size_t bytes)
{
    void *block = allocate(bytes);
    return touched(block, bytes < SMALLEST_PAGE_BYTES ? bytes : SMALLEST_PAGE_BYTES);
}

void *private_allocate_dense(size_t bytes)
{
    return touched(allocate(bytes), bytes);
}

void private_free(void *block, size_t bytes)
{
    if (block && bytes >= PRIVATE_LARGE_BYTES && !stocked)
        unmap_listed(private_wiped, block, bytes);
}

void private_stock_up(void)
{
    uint64_t left = rest;
    stocked = true;
    if (bytes_in(left) < STOCK_BYTES / 2)
        add_arena(left, STOCK_BYTES);
}

COLD void *private_create(void *_Atomic *place, size_t bytes)
{
    void *block = private_allocate(bytes), *first = NULL;
    if (!block || atomic_compare_exchange_strong(place, &first, block))
        return block;
    private_free(block, bytes);
    return first;
}
