#include "preload/allocators/own_memory.h"

#include <pthread.h>
#include <sys/mman.h>

#include "preload/base/real.h"
#include "preload/blocks/bounds.h"

enum { MAX_OWN_BLOCKS = 32 };

struct thread_locals own_memory_locals;

/* Where the allocator's calls go on to. */
static __typeof__(mmap) *next_mmap;
static __typeof__(munmap) *next_munmap;
static void *(*next_sbrk)(intptr_t), *(*libc_sbrk)(intptr_t), *(*its_sbrk)(intptr_t);
static void *(*next_new)(size_t);
static void (*next_delete)(void *), (*next_sized_delete)(void *, size_t);

/* A root for the scan, like any variable. tcmalloc loses a block as it starts. */
static BULKY void *_Atomic own_blocks[MAX_OWN_BLOCKS];

static void *own_mmap(void *address, size_t bytes, int access, int flags, int fd, off_t offset)
{
    void *start = next_mmap(address, bytes, access, flags, fd, offset);
    if (start != MAP_FAILED)
        bounds_set_owned((uintptr_t)start, bytes, true);
    return start;
}

static int own_munmap(void *start, size_t bytes)
{
    bounds_set_owned((uintptr_t)start, bytes, false);
    return next_munmap(start, bytes);
}

static void *note_break(void *old_break, intptr_t change, bool is_own)
{
    if (old_break != (void *)-1 && change > 0)
        bounds_set_owned((uintptr_t)old_break, change, is_own);
    else if (old_break != (void *)-1)
        bounds_set_owned((uintptr_t)old_break + change, -change, false);
    return old_break;
}

static void *own_sbrk(intptr_t change)
{
    return note_break(next_sbrk(change), change, true);
}

/* tcmalloc has an sbrk of its own, which calls libc's. Depending on how it was linked, that is all
 * we see of its calls. The program's calls go the same way, so they are taken back afterwards. */
static void *own_libc_sbrk(intptr_t change)
{
    return note_break(libc_sbrk(change), change, true);
}

static void *programs_sbrk(intptr_t change)
{
    return note_break(its_sbrk(change), change, false);
}

static void replace_own_block(void *old, void *block)
{
    for (size_t i = 0; i < MAX_OWN_BLOCKS; i++) {
        void *expected = old;
        if (LOAD(&own_blocks[i]) == old &&
            atomic_compare_exchange_strong(&own_blocks[i], &expected, block))
            return;
    }
}

static void *own_new(size_t bytes)
{
    void *block = next_new(bytes);
    replace_own_block(NULL, block);
    return block;
}

static void own_delete(void *block)
{
    replace_own_block(block, NULL);
    next_delete(block);
}

static void own_sized_delete(void *block, size_t bytes)
{
    replace_own_block(block, NULL);
    next_sized_delete(block, bytes);
}

/* What the loader binds a reference to. */
static void *first_definition(const char *name)
{
    void *function = NULL;
    for (const struct link_map *module = real_first_object(); module && !function;
         module = module->l_next)
        function = real_find_in(module, name, NULL);
    return function;
}

void own_memory_redirect(struct redirection *redirection)
{
    its_sbrk = redirect_function(redirection, "sbrk", programs_sbrk);
}

bool own_memory_watch(const struct redirection *redirection, bool keeps_bounds)
{
    next_mmap = real_find_first("mmap", NULL);
    next_munmap = real_find_first("munmap", NULL);
    bool is_done = redirect_import(redirection, "mmap", keeps_bounds ? own_mmap : next_mmap) &&
                   redirect_import(redirection, "mmap64", keeps_bounds ? own_mmap : next_mmap) &&
                   redirect_import(redirection, "munmap", keeps_bounds ? own_munmap : next_munmap);
    if (!is_done || !keeps_bounds)
        return is_done;
#define WATCH(name, next, hook) \
    (!((next) = first_definition(name)) || redirect_import(redirection, name, hook))
    return WATCH("sbrk", next_sbrk, own_sbrk) && WATCH("__sbrk", libc_sbrk, own_libc_sbrk) &&
           WATCH("_Znwm", next_new, own_new) && WATCH("_ZdlPv", next_delete, own_delete) &&
           WATCH("_ZdlPvm", next_sized_delete, own_sized_delete);
}

static int note_locals(struct dl_phdr_info *module, size_t size, void *allocator)
{
    (void)size;
    if (module->dlpi_addr != ((const struct link_map *)allocator)->l_addr)
        return 0;
    for (int i = 0; i < module->dlpi_phnum && module->dlpi_tls_data; i++)
        if (module->dlpi_phdr[i].p_type == PT_TLS)
            own_memory_locals = (struct thread_locals){
                (ptrdiff_t)((uintptr_t)module->dlpi_tls_data - (uintptr_t)pthread_self()),
                module->dlpi_phdr[i].p_memsz};
    return 1;
}

void own_memory_find_locals(const struct link_map *allocator)
{
    dl_iterate_phdr(note_locals, (void *)allocator);
}
