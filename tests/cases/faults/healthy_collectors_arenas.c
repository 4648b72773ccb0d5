// about: A collector finds its arenas by their numbers, a pool knows its stacks by their tops, and a table has the rest. No mapping is lost.
// exit: 0
// finding: none
#include <string.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

enum { COUNT = 12, BYTES = 128 << 10 };

static char *volatile space, *volatile stack_tops[COUNT], *volatile *volatile table;

NOINLINE char *map(void *address, size_t bytes, int access, int flags)
{
    char *start = mmap(address, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    CHECK(start != MAP_FAILED);
    size_t used_bytes = !access ? 0 : flags & MAP_STACK ? bytes / 4 : bytes;
    memset(start + bytes - used_bytes, 1, used_bytes);
    return start;
}

int main(void)
{
    space = map(NULL, 2ul * COUNT * BYTES, PROT_NONE, 0);
    CHECK(table = calloc(COUNT, sizeof *table));
    for (size_t i = 0; i < COUNT; i++) {
        map(space + 2 * i * BYTES, BYTES, PROT_READ | PROT_WRITE, MAP_FIXED);
        stack_tops[i] = map(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_STACK) + BYTES;
        table[i] = map(NULL, BYTES, PROT_READ | PROT_WRITE, 0);
        map(NULL, BYTES, PROT_NONE, 0); /* a gap, with no pages */
    }
}
