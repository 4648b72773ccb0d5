/* The program's mappings. */
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "preload/hooks/hook.h"
#include "preload/life/signal_room.h"
#include "preload/memory/locked_memory.h"
#include "preload/memory/mappings.h"
#include "preload/sync/shared_memory.h"

static void note_mapping(const void *address, size_t bytes, int access, int flags, int fd,
                         off_t offset)
{
    if (flags & MAP_SHARED && access != PROT_READ)
        shared_memory_mapped(address, bytes, flags & MAP_ANONYMOUS ? -1 : fd, offset);
    signal_room_note_mapping(address, bytes, access, flags);
}

#define MAP(name)                                                                                  \
    WRAP(void *, name, (void *address, size_t bytes, int access, int flags, int fd, off_t offset), \
         (address, bytes, access, flags, fd, offset), struct call call;                            \
         mapping_begin(&call, CALL_TYPE("mmap", MMAP, MAP), address, bytes,                        \
                       flags & MAP_ANONYMOUS ? -1 : fd, CALLER),                                   \
         mapping_end(&call, result, bytes);                                                        \
         if (result != MAP_FAILED) note_mapping(result, bytes, access, flags, fd, offset))

MAP(mmap)
MAP(mmap64)

HOOK int munmap(void *address, size_t bytes)
{
    struct call call;
    mapping_begin(&call, CALL_TYPE("munmap", MMAP, OTHER), address, bytes, -1, CALLER);
    struct mapping_taken taken = mapping_remove(&call, address, bytes);
    shared_memory_unmapping(address, bytes);
    int result = REAL(munmap)(address, bytes);
    if (result < 0)
        mapping_restore(taken);
    mapping_end(&call, result < 0 ? MAP_FAILED : NULL, bytes);
    return result;
}

HOOK void *mremap(void *old, size_t old_bytes, size_t bytes, int flags, ...)
{
    struct call call;
    mapping_begin(&call, CALL_TYPE("mremap", MMAP, MAP), old, bytes, -1, CALLER);
    struct mapping_taken taken = mapping_remove(&call, old, old_bytes);
    void *address = REAL(mremap)(old, old_bytes, bytes, flags, OPTIONAL_ARGUMENT(void *, flags));
    if (address == MAP_FAILED || (flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED)))
        mapping_restore(taken);
    mapping_end(&call, address, bytes);
    if (address != MAP_FAILED)
        shared_memory_moved(old, old_bytes, address, bytes);
    return address;
}

WRAP(void *, shmat, (int segment, const void *address, int flags), (segment, address, flags), ,
     if (result != MAP_FAILED) shared_memory_attached(result, segment))

HOOK int mlockall(int flags)
{
    return locked_memory_lock_all(REAL(mlockall), flags);
}
