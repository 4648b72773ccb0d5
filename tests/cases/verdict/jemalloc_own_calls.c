// about: A program mixes malloc with jemalloc's own functions, as RocksDB, folly and Rust's binding do.
// flags: -fno-builtin -l:libjemalloc.so.2
// except: oldest: the machine's allocator needs the machine's glibc.
// exit: 0
// leak: fill_cache 50000
// leak: read_requests 0
// leak: grow_index 90000
// finding: leak drop_plan
// report: .findings[] | .function, .bytes => drop_plan 70000
// truth: Only drop_plan loses a block. What read_requests takes from malloc goes back through sdallocx and dallocx.
// decoys: The cache's rows are reachable only through a block from mallocx that rallocx has moved.
#include <string.h>

#include "tests/cases/case.h"

enum { ZEROED = 0x40 };
void *mallocx(size_t bytes, int flags), *rallocx(void *block, size_t bytes, int flags);
void sdallocx(void *block, size_t bytes, int flags), dallocx(void *block, int flags);

static void **volatile rows;

NOINLINE void fill_cache(void)
{
    for (int i = 0; i < 10; i++)
        rows[i] = calloc(1, 5000);
}

NOINLINE void grow_index(void)
{
    rows = rallocx(rows, 90000, ZEROED);
}
NOINLINE void drop_plan(void)
{
    sink = mallocx(70000, ZEROED);
    sink = NULL;
}

NOINLINE void read_requests(void)
{
    void *requests[40];
    for (int i = 0; i < 40; i++)
        requests[i] = calloc(1, 6000);
    for (int i = 0; i < 40; i += 2) {
        dallocx(requests[i], 0);
        sdallocx(requests[i + 1], 6000, 0);
    }
}

NOINLINE void wipe_stack(void)
{
    explicit_bzero((char[20000]){0}, 20000);
}

int main(void)
{
    rows = mallocx(80, ZEROED);
    fill_cache();
    grow_index();
    drop_plan();
    read_requests();
    wipe_stack();
    SAY("done");
}
