// about: A program uses each of tcmalloc's own functions, mixed with the standard ones.
// flags: -fno-builtin -l:libtcmalloc_minimal.so.4
// except: oldest: the machine's allocator needs the machine's glibc.
// exit: 0
// leak: keep_one_of_each 80000
// leak: free_in_each_way 0
// finding: leak drop_plan
// report: .findings[] | .function, .bytes => drop_plan 70000
// report: .processes[0].heap.unreachable_bytes => 70000
// truth: Only drop_plan loses a block. The one that tcmalloc loses as it starts is not the program's.
// decoys: Memory that the program takes with sbrk lies among tcmalloc's, and leads to the table through a block's spare end.
#include <cstring>
#include <new>

#include "tests/cases/case.h"

using std::align_val_t;
using std::nothrow;
using std::nothrow_t;

/* clang-format off */
extern "C" {
void *tc_malloc(size_t), *tc_malloc_skip_new_handler(size_t), *tc_calloc(size_t, size_t),
    *tc_realloc(void *, size_t), *tc_memalign(size_t, size_t), *tc_valloc(size_t),
    *tc_new(size_t), *tc_newarray(size_t),
    *tc_new_nothrow(size_t, const nothrow_t &), *tc_newarray_nothrow(size_t, const nothrow_t &),
    *tc_new_aligned(size_t, align_val_t), *tc_newarray_aligned(size_t, align_val_t),
    *tc_new_aligned_nothrow(size_t, align_val_t, const nothrow_t &),
    *tc_newarray_aligned_nothrow(size_t, align_val_t, const nothrow_t &), *__libc_malloc(size_t);
size_t MallocExtension_GetAllocatedSize(const void *);
int tc_posix_memalign(void **, size_t, size_t);
void tc_free(void *), tc_cfree(void *), tc_free_sized(void *, size_t), tc_delete(void *),
    tc_deletearray(void *), tc_delete_sized(void *, size_t), tc_deletearray_sized(void *, size_t),
    tc_delete_nothrow(void *, const nothrow_t &), tc_delete_aligned(void *, align_val_t),
    tc_delete_sized_aligned(void *, size_t, align_val_t), __libc_free(void *);
/* clang-format on */

enum { BYTES = 5000 };
static const align_val_t step{64};

NOINLINE void keep_one_of_each(void **kept)
{
    *kept++ = tc_malloc(BYTES);
    *kept++ = tc_malloc_skip_new_handler(BYTES);
    *kept++ = tc_calloc(5, BYTES / 5);
    *kept++ = tc_realloc(malloc(9000), BYTES);
    *kept++ = tc_memalign(64, BYTES);
    *kept++ = tc_valloc(BYTES);
    *kept++ = tc_new(BYTES);
    *kept++ = tc_newarray(BYTES);
    *kept++ = tc_new_nothrow(BYTES, nothrow);
    *kept++ = tc_newarray_nothrow(BYTES, nothrow);
    *kept++ = tc_new_aligned(BYTES, step);
    *kept++ = tc_newarray_aligned(BYTES, step);
    *kept++ = tc_new_aligned_nothrow(BYTES, step, nothrow);
    *kept++ = tc_newarray_aligned_nothrow(BYTES, step, nothrow);
    *kept++ = __libc_malloc(BYTES);
    CHECK(tc_posix_memalign(kept, 64, BYTES) == 0);
}

NOINLINE void free_in_each_way(void)
{
    tc_free(malloc(BYTES));
    tc_cfree(malloc(BYTES));
    tc_free_sized(malloc(BYTES), BYTES);
    __libc_free(malloc(BYTES));
    free(tc_malloc(BYTES));
    tc_delete(operator new(BYTES));
    tc_deletearray(operator new[](BYTES));
    tc_delete_sized(operator new(BYTES), BYTES);
    tc_deletearray_sized(operator new[](BYTES), BYTES);
    tc_delete_nothrow(operator new(BYTES), nothrow);
    tc_delete_aligned(operator new(BYTES, step), step);
    tc_delete_sized_aligned(operator new(BYTES, step), BYTES, step);
    operator delete(tc_new(BYTES));
}

NOINLINE void drop_plan(void)
{
    sink = tc_calloc(1, 70000);
    sink = NULL;
}

NOINLINE void hang_table_on_break(void)
{
    void ***own = (void ***)sbrk(8192);
    void **holder = own[600] = (void **)calloc(1, 3000),
         **table = (void **)calloc(16, sizeof *table);
    holder[MallocExtension_GetAllocatedSize(holder) / sizeof *holder - 1] = table;
    keep_one_of_each(table);
}

NOINLINE void wipe_stack(void)
{
    char room[20000];
    explicit_bzero(room, sizeof room);
}
}

int main()
{
    hang_table_on_break();
    free(malloc(4 << 20)); /* which moves the break again */
    free_in_each_way();
    drop_plan();
    wipe_stack();
    SAY("done");
}
