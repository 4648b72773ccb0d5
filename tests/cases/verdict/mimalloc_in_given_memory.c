// about: A program gives mimalloc memory of its own. Blocks there count, and the scan says that it cannot tell the rest apart.
// flags: -fno-builtin -lmimalloc
// except: oldest: the machine's allocator needs the machine's glibc.
// exit: 0
// finding: leak drop_plan
// report: .findings[] | .function, .bytes => drop_plan 70000
// report: .processes[0].heap.unparsed_bytes > 0 => true
// decoys: The cache is reachable only through a block in that memory.
#include <mimalloc.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

enum { SEGMENT_BYTES = 64 << 20 };

static void **volatile table;

NOINLINE mi_heap_t *make_heap(void)
{
    char *room = mmap(NULL, 3ul * SEGMENT_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(room != MAP_FAILED);
    room += -(uintptr_t)room % SEGMENT_BYTES;
    mi_arena_id_t arena;
    CHECK(mi_manage_os_memory_ex(room, 2ul * SEGMENT_BYTES, true, false, true, -1, true, &arena));
    return mi_heap_new_in_arena(arena);
}

/* mimalloc's records there are roots, and point at the first block of each size. */
NOINLINE void fill_cache(mi_heap_t *heap)
{
    table = mi_heap_zalloc(heap, 70000);
    table[8000] = calloc(1, 9000);
}

NOINLINE void drop_plan(mi_heap_t *heap)
{
    sink = mi_heap_zalloc(heap, 70000);
    sink = NULL;
}

NOINLINE void wipe_stack(void)
{
    explicit_bzero((char[20000]){0}, 20000);
}

int main(void)
{
    mi_heap_t *heap = make_heap();
    fill_cache(heap);
    drop_plan(heap);
    wipe_stack();
    SAY("done");
}
