// about: Every aligned allocator honours its alignment, reports bad arguments and is seen by the tracer.
// flags: -fno-builtin
// exit: 0
// leak: leak_by_posix_memalign 16384
// leak: leak_by_aligned_alloc 20480
// leak: leak_by_memalign 24576
// leak: leak_by_valloc 28672
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_by_aligned_alloc(void)
{
    void *p = aligned_alloc(4096, 20480);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_by_memalign(void)
{
    void *p = memalign(8192, 24576);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_by_valloc(void)
{
    void *p = valloc(28672);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_by_posix_memalign(void)
{
    void *p;
    CHECK(posix_memalign(&p, 65536, 16384) == 0);
    sink = p;
}

int main(void)
{
    void *p = &p;
    CHECK(posix_memalign(&p, 24, 100) == EINVAL && p == &p);
    CHECK(posix_memalign(&p, 256, 100) == 0);
    memset(p, 7, 100);
    CHECK((p = realloc(p, 30000)) && ((char *)p)[99] == 7);
    free(p);
    leak_by_posix_memalign();
    CHECK((uintptr_t)sink % 65536 == 0);
    leak_by_aligned_alloc();
    CHECK((uintptr_t)sink % 4096 == 0);
    leak_by_memalign();
    CHECK((uintptr_t)sink % 8192 == 0);
    leak_by_valloc();
    CHECK((uintptr_t)sink % (uintptr_t)getpagesize() == 0);
    SAY("aligned");
    return 0;
}
