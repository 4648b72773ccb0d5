// about: A program uses mimalloc's own functions and heaps, and destroys a heap with all its blocks.
// flags: -fno-builtin -lmimalloc
// except: oldest: the machine's allocator needs the machine's glibc.
// exit: 0
// leak: allocate_in_each_way 115000
// leak: resize_in_each_way 90000
// leak: use_heap_in_each_way 135000
// leak: free_in_each_way 0
// leak: fill_doomed_heap 0
// finding: leak drop_plan
// report: .findings[] | .function, .bytes => drop_plan 70000
// report: .processes[0].heap.unreachable_bytes => 70000
// truth: Only drop_plan loses a block. Each other call keeps 5,000 bytes, or none.
#include <mimalloc.h>
#include <stdint.h>
#include <string.h>

#include "tests/cases/case.h"

enum { BYTES = 5000, COUNT = 5, SIZE = BYTES / COUNT, STEP = 256, OFFSET = 24 };

static char text[BYTES];
static void *volatile kept[100];
static int kept_count;

static void keep(void *block)
{
    CHECK(block);
    kept[kept_count++] = block;
}

/* For the resizing functions to replace. */
static void *old(void)
{
    return calloc(1, 20000);
}

NOINLINE void allocate_in_each_way(void)
{
    void *stored;
    keep(mi_malloc(BYTES));
    keep(mi_malloc_aligned(BYTES, STEP));
    keep(mi_malloc_aligned_at(BYTES, STEP, OFFSET));
    keep(mi_zalloc(BYTES));
    keep(mi_zalloc_aligned(BYTES, STEP));
    keep(mi_zalloc_aligned_at(BYTES, STEP, OFFSET));
    keep(mi_calloc(COUNT, SIZE));
    keep(mi_calloc_aligned(COUNT, SIZE, STEP));
    keep(mi_calloc_aligned_at(COUNT, SIZE, STEP, OFFSET));
    keep(mi_mallocn(COUNT, SIZE));
    keep(mi_memalign(STEP, BYTES));
    keep(mi_aligned_alloc(8, BYTES));
    keep(mi_valloc(BYTES));
    keep(mi_strdup(text));
    keep(mi_strndup(text, BYTES));
    keep(mi_mbsdup((unsigned char *)text));
    keep(mi_new(BYTES));
    keep(mi_new_nothrow(BYTES));
    keep(mi_new_aligned(BYTES, STEP));
    keep(mi_new_aligned_nothrow(BYTES, STEP));
    keep(mi_new_n(COUNT, SIZE));
    keep(mi_posix_memalign(&stored, STEP, BYTES) ? NULL : stored);
    for (int i = 0; i < COUNT; i++)
        keep(i % 2 ? mi_malloc_small(SIZE) : mi_zalloc_small(SIZE));
}

NOINLINE void resize_in_each_way(void)
{
    keep(mi_realloc(old(), BYTES));
    keep(mi_realloc_aligned(old(), BYTES, STEP));
    keep(mi_realloc_aligned_at(old(), BYTES, STEP, OFFSET));
    keep(mi_rezalloc(old(), BYTES));
    keep(mi_rezalloc_aligned(old(), BYTES, STEP));
    keep(mi_rezalloc_aligned_at(old(), BYTES, STEP, OFFSET));
    keep(mi_recalloc(old(), COUNT, SIZE));
    keep(mi_recalloc_aligned(old(), COUNT, SIZE, STEP));
    keep(mi_recalloc_aligned_at(old(), COUNT, SIZE, STEP, OFFSET));
    keep(mi_reallocf(old(), BYTES));
    keep(mi_reallocn(old(), COUNT, SIZE));
    keep(mi_reallocarray(old(), COUNT, SIZE));
    keep(mi_aligned_recalloc(old(), COUNT, SIZE, STEP));
    keep(mi_aligned_offset_recalloc(old(), COUNT, SIZE, STEP, OFFSET));
    keep(mi_new_realloc(old(), BYTES));
    keep(mi_new_reallocn(old(), COUNT, SIZE));
    keep(mi_expand(old(), BYTES));
    void *too_small = malloc(BYTES);
    CHECK(!mi_expand(too_small, 1 << 20));
    keep(too_small);
}

NOINLINE void use_heap_in_each_way(mi_heap_t *heap)
{
    keep(mi_heap_malloc(heap, BYTES));
    keep(mi_heap_malloc_aligned(heap, BYTES, STEP));
    keep(mi_heap_malloc_aligned_at(heap, BYTES, STEP, OFFSET));
    keep(mi_heap_zalloc(heap, BYTES));
    keep(mi_heap_zalloc_aligned(heap, BYTES, STEP));
    keep(mi_heap_zalloc_aligned_at(heap, BYTES, STEP, OFFSET));
    keep(mi_heap_calloc(heap, COUNT, SIZE));
    keep(mi_heap_calloc_aligned(heap, COUNT, SIZE, STEP));
    keep(mi_heap_calloc_aligned_at(heap, COUNT, SIZE, STEP, OFFSET));
    keep(mi_heap_mallocn(heap, COUNT, SIZE));
    keep(mi_heap_strdup(heap, text));
    keep(mi_heap_strndup(heap, text, BYTES));
    keep(mi_heap_alloc_new(heap, BYTES));
    keep(mi_heap_alloc_new_n(heap, COUNT, SIZE));
    keep(mi_heap_realloc(heap, old(), BYTES));
    keep(mi_heap_realloc_aligned(heap, old(), BYTES, STEP));
    keep(mi_heap_realloc_aligned_at(heap, old(), BYTES, STEP, OFFSET));
    keep(mi_heap_rezalloc(heap, old(), BYTES));
    keep(mi_heap_rezalloc_aligned(heap, old(), BYTES, STEP));
    keep(mi_heap_rezalloc_aligned_at(heap, old(), BYTES, STEP, OFFSET));
    keep(mi_heap_recalloc(heap, old(), COUNT, SIZE));
    keep(mi_heap_recalloc_aligned(heap, old(), COUNT, SIZE, STEP));
    keep(mi_heap_recalloc_aligned_at(heap, old(), COUNT, SIZE, STEP, OFFSET));
    keep(mi_heap_reallocn(heap, old(), COUNT, SIZE));
    keep(mi_heap_reallocf(heap, old(), BYTES));
    for (int i = 0; i < 2 * COUNT; i++)
        keep(mi_heap_malloc_small(heap, SIZE));
}

NOINLINE void free_in_each_way(void)
{
    mi_free(malloc(BYTES));
    mi_cfree(malloc(BYTES));
    mi_free_size(malloc(BYTES), BYTES);
    mi_free_aligned(mi_malloc_aligned(BYTES, STEP), STEP);
    mi_free_size_aligned(mi_malloc_aligned(BYTES, STEP), BYTES, STEP);
    free(mi_malloc(BYTES));
    free(mi_realpath(".", NULL));
    CHECK(!mi_reallocf(malloc(BYTES), SIZE_MAX / 2));
}

NOINLINE void fill_doomed_heap(mi_heap_t *heap)
{
    for (size_t bytes = 8; bytes < 1 << 20; bytes += bytes / 4)
        CHECK(mi_heap_malloc(heap, bytes) && mi_heap_malloc_aligned(heap, bytes, STEP));
}

NOINLINE void drop_plan(void)
{
    sink = mi_zalloc(70000);
    sink = NULL;
}

NOINLINE void wipe_stack(void)
{
    explicit_bzero((char[20000]){0}, 20000);
}

int main(void)
{
    mi_heap_t *lasting = mi_heap_new(), *doomed = mi_heap_new();
    memset(text, 'x', BYTES - 1);
    drop_plan();
    fill_doomed_heap(doomed);
    mi_heap_destroy(doomed);
    allocate_in_each_way();
    resize_in_each_way();
    use_heap_in_each_way(lasting);
    mi_heap_delete(lasting);
    free_in_each_way();
    wipe_stack();
    SAY("done");
}
