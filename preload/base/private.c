#include "preload/base/private.h"

#include <string.h>
#include <sys/mman.h>

#include "preload/base/sys.h"

enum {
    ALIGNMENT = 64,
    SMALLEST_PAGE_BYTES = 4096,
    LARGE_BYTES = 64 << 10,
    FIRST_ARENA_BYTES = 128 << 10,
    ARENA_BYTES = 1 << 20,
    STOCK_BYTES = 8 << 20,
};

struct arena {
    _Alignas(ALIGNMENT) _Atomic size_t used;
    size_t capacity;
};

static struct {
    void *statics;
    size_t bytes;
    bool by_kernel;
    /* The first few hundred of our mappings; a start of 0 marks a free place. */
    struct {
        _Atomic uintptr_t start, end;
    } mapped[256];
} wiping;

/* Once there is a stock, large blocks come from it too, and so none may be unmapped. */
static _Atomic bool stocked;
static _Atomic bool new_mappings_are_locked;

/* The arena in use is the first word of the statics, so that a child forgets it. A child never
 * reuses its parent's arenas: a stale pointer into them must keep reading zero. */
static struct arena *_Atomic *current_arena(void)
{
    return wiping.statics;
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
    if (wiping.statics && (!wiping.by_kernel || *current_arena()))
        memset(wiping.statics, 0, wiping.bytes);
}

static void replace_listed(uintptr_t old_start, uintptr_t start, size_t bytes)
{
    for (size_t i = 0; i < sizeof wiping.mapped / sizeof *wiping.mapped; i++) {
        uintptr_t expected = old_start;
        if (LOAD(&wiping.mapped[i].start) == old_start &&
            atomic_compare_exchange_strong(&wiping.mapped[i].start, &expected, start)) {
            if (start)
                wiping.mapped[i].end = start + bytes;
            return;
        }
    }
}

uintptr_t private_end_of_mapping(uintptr_t address)
{
    for (size_t i = 0; i < sizeof wiping.mapped / sizeof *wiping.mapped; i++)
        if (wiping.mapped[i].start == address)
            return (wiping.mapped[i].end + sys_page_bytes() - 1) & -sys_page_bytes();
    return address;
}

static void unmap_private(void *start, size_t bytes)
{
    replace_listed((uintptr_t)start, 0, 0);
    SYS(munmap, start, bytes);
}

static void *map_private(size_t bytes)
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
    wipe_on_fork((void *)start, bytes);
    replace_listed(0, start, bytes);
    return (void *)start;
}

void private_avoid_locks(void)
{
    new_mappings_are_locked = true;
}

static bool add_arena(struct arena *full, size_t bytes)
{
    struct arena *arena = map_private(bytes);
    if (!arena)
        return false;
    arena->capacity = bytes;
    arena->used = sizeof *arena;
    if (!atomic_compare_exchange_strong(current_arena(), &full, arena))
        unmap_private(arena, bytes);
    return true;
}

static void *take_from(struct arena *arena, size_t bytes)
{
    size_t used = arena ? LOAD(&arena->used) : 0;
    while (arena && bytes <= arena->capacity - used)
        if (atomic_compare_exchange_weak(&arena->used, &used, used + bytes))
            return (char *)arena + used;
    return NULL;
}

void *private_allocate(size_t bytes)
{
    bytes = (bytes + ALIGNMENT - 1) & -(size_t)ALIGNMENT;
    for (;;) {
        struct arena *arena = *current_arena();
        void *block = bytes < LARGE_BYTES || stocked ? take_from(arena, bytes) : NULL;
        if (block)
            return block;
        if (bytes >= LARGE_BYTES)
            return map_private(bytes);
        if (!add_arena(arena, arena ? ARENA_BYTES : FIRST_ARENA_BYTES))
            return NULL;
    }
}

void *private_allocate_dense(size_t bytes)
{
    volatile char *block = private_allocate(bytes);
    for (size_t offset = 0; block && offset < bytes;
         offset += SMALLEST_PAGE_BYTES - (uintptr_t)(block + offset) % SMALLEST_PAGE_BYTES)
        block[offset] = 0;
    return (void *)block;
}

void private_free(void *block, size_t bytes)
{
    if (block && bytes >= LARGE_BYTES && !stocked)
        unmap_private(block, bytes);
}

void private_stock_up(void)
{
    struct arena *arena = *current_arena();
    stocked = true;
    if (!arena || arena->capacity - arena->used < STOCK_BYTES / 2)
        add_arena(arena, STOCK_BYTES);
}

COLD void *private_create(void *_Atomic *place, size_t bytes)
{
    void *block = private_allocate(bytes), *first = NULL;
    if (!block || atomic_compare_exchange_strong(place, &first, block))
        return block;
    private_free(block, bytes);
    return first;
}
